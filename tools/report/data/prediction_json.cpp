#include "model/config/units.h"
#include "tools/report/data/data.h"
#include "tools/report/document/sections.h"
#include "tools/results/limits.h"

namespace spillway::report {
namespace {

using results::has_figures;

Json stage_id_json(const Prediction& prediction, std::optional<StageIndex> stage) {
  return stage && *stage < prediction.stages.size() ? Json{prediction.stages[*stage].id} : Json{};
}

Json stage_ids_json(const Prediction& prediction, const std::vector<StageIndex>& stages) {
  return json_array(stages, [&](StageIndex stage) { return prediction.stages.at(stage).id; });
}

Json spill_json(bool known, const SpillPrediction& spill) {
  return Json::object({{"memory_bytes", only_if(known, spill.memory.median)},
                       {"disk_bytes", only_if(known, spill.disk.median)},
                       {"memory_range", range_json(known, spill.memory)},
                       {"disk_range", range_json(known, spill.disk)}});
}

Json peaks_json(const Prediction& prediction) {
  const auto holder_json = [](const Holder& holder) {
    return Json::object({{"name", holder.name}, {"bytes", holder.bytes}});
  };
  Json peaks = Json::object();
  for (const auto& limit : results::kLimits) {
    const Peak& predicted = prediction.peaks.*limit.peak;
    const Peak peak = has_figures(prediction) ? predicted : Peak{.limit = predicted.limit};
    peaks.set(limit.key, Json::object({{"bytes", peak.bytes},
                                       {"limit_bytes", peak.limit},
                                       {"margin", peak.margin()},
                                       {"stage", stage_id_json(prediction, peak.stage)},
                                       {"holders", json_array(peak.holders, holder_json)},
                                       {"break_even", text_or_null(peak.break_even)}}));
  }
  return peaks;
}

Json cache_json(bool known, const CachePrediction& cache) {
  return Json::object({{"name", cache.name},
                       {"bytes", only_if(known, cache.size)},
                       {"resident_fraction", only_if(known, cache.resident_fraction)},
                       {"evicted_bytes", only_if(known, cache.evicted)},
                       {"recomputed_seconds", only_if(known, cache.recomputed_seconds)}});
}

Json quantity_json(const results::Quantity& quantity, const std::string& unit) {
  if (const auto* word = std::get_if<std::string>(&quantity)) return *word;
  if (const auto* words = std::get_if<std::vector<std::string>>(&quantity)) return json_array(*words);
  const auto* figure = std::get_if<double>(&quantity);
  return figure == nullptr ? Json{} : unit == "bytes" ? Json{Bytes::checked(*figure)} : Json{*figure};
}

}  // namespace

std::string_view version() { return SPILLWAY_VERSION; }

Json json_answer(std::initializer_list<std::pair<std::string_view, Json>> members) {
  return Json::object({{"spillway", 1}, {"version", version()}}).merge(Json::object(members));
}

Json text_or_null(const std::string& text) { return only_if(!text.empty(), text); }

Json prediction_json(const Prediction& prediction) {
  const bool known = has_figures(prediction);
  return json_answer({
      {"seed", prediction.seed},
      {"trials", prediction.trials},
      {"verdict", name_of(prediction.verdict)},
      {"failure", failure_json(prediction)},
      {"reason", text_or_null(prediction.reason)},
      {"spill", spill_json(known, prediction.spill)},
      {"seconds", only_if(known, prediction.seconds.median)},
      {"seconds_range", range_json(known, prediction.seconds)},
      {"gc_share", only_if(known, prediction.gc_share)},
      {"failed_tasks", only_if(known, prediction.failed_tasks)},
      {"lost_executors", only_if(known, prediction.lost_executors)},
      {"cost", cost_json(known, prediction.cost)},
      {"peaks", peaks_json(prediction)},
      {"layout", layout_json(prediction.layout)},
      {"stages", json_array(prediction.stages, [&](const auto& stage) { return stage_json(prediction, stage); })},
      {"critical_path", only_if(known, stage_ids_json(prediction, prediction.critical_path))},
      {"caches", json_array(prediction.caches, [&](const auto& cache) { return cache_json(known, cache); })},
      {"observed", std::nullopt},
      {"coverage", only_if(known, prediction.coverage)},
      {"assumptions", assumptions_json(prediction)},
  });
}

Json shape_json(const results::ShapeResult& shape) {
  return Json::object({{"name", shape.name}, {"conf", json_object(shape.conf)}})
      .merge(prediction_json(shape.prediction));
}

Json offer_json(const results::Offer& offer) {
  return shape_json(offer.result)
      .set("name", text_or_null(offer.result.name))
      .set("node", Json::object({{"memory_bytes", offer.node.memory},
                                 {"cores", offer.node.cores},
                                 {"disk_bytes", offer.node.disk},
                                 {"disk_bytes_per_second", offer.node.disk_speed},
                                 {"network_bytes_per_second", offer.node.network_speed},
                                 {"cpu_speed", offer.node.cpu_speed},
                                 {"price_per_hour", offer.node.price_per_hour}}))
      .set("nodes", offer.nodes)
      .set("submit_flags", json_array(submit_flags(offer.changes)));
}

Json stage_json(const Prediction& prediction, const StagePrediction& stage) {
  const bool known = has_figures(prediction, stage);
  const bool unjudged = prediction.verdict == Verdict::inconclusive;
  const auto& [smallest, lower, median, upper, largest] = stage.task_bytes;
  const Json task_bytes =
      Json::object({{"min", smallest}, {"p25", lower}, {"median", median}, {"p75", upper}, {"max", largest}});
  return Json::object(
      {{"id", stage.id},
       {"name", stage.name},
       {"call_site", text_or_null(stage.call_site)},
       {"tables", json_array(stage.tables)},
       {"tasks", only_if(known, stage.tasks)},
       {"verdict", only_if(known || unjudged, name_of(unjudged ? Verdict::inconclusive : stage.verdict))},
       {"cause", only_if(known, stage.cause)},
       {"start_seconds", only_if(known, stage.start_seconds)},
       {"seconds", only_if(known, stage.seconds)},
       {"spill", spill_json(known, stage.spill)},
       {"spilling_tasks", only_if(known, stage.spilling_tasks)},
       {"task_bytes", only_if(known, task_bytes)},
       {"task_share_bytes", only_if(known, stage.task_share)},
       {"shuffle_bytes", only_if(known, stage.shuffle_bytes)},
       {"parents", stage_ids_json(prediction, stage.parents)}});
}

Json failure_json(const Prediction& prediction) {
  if (!prediction.failure) return {};
  const Failure& failure = *prediction.failure;
  const bool staged = failure.stage && *failure.stage < prediction.stages.size();
  return Json::object({{"kind", name_of(failure.kind)},
                       {"stage", stage_id_json(prediction, failure.stage)},
                       {"stage_name", staged ? Json{prediction.stages[*failure.stage].name} : Json{}},
                       {"probability", failure.probability},
                       {"message", failure.message}});
}

Json assumptions_json(const Prediction& prediction) {
  return json_array(prediction.assumptions, [&](const Assumption& assumption) {
    return Json::object({{"code", assumption.code},
                         {"stage", stage_id_json(prediction, assumption.stage)},
                         {"message", assumption.message}});
  });
}

Json layout_json(const Layout& layout) {
  return Json::object({{"heap_bytes", layout.heap},
                       {"usable_heap_bytes", layout.usable_heap},
                       {"reserved_bytes", layout.reserved},
                       {"unified_bytes", layout.unified},
                       {"storage_region_bytes", layout.storage_region},
                       {"user_bytes", layout.user},
                       {"off_heap_bytes", layout.off_heap},
                       {"overhead_bytes", layout.overhead},
                       {"pyspark_bytes", layout.pyspark},
                       {"python_worker_limit_bytes", layout.python_worker_limit},
                       {"container_bytes", layout.container},
                       {"granted_bytes", layout.granted},
                       {"driver_heap_bytes", layout.driver_heap},
                       {"driver_container_bytes", layout.driver_container},
                       {"page_bytes", layout.page},
                       {"task_min_bytes", layout.task_min},
                       {"task_max_bytes", layout.task_max},
                       {"collector", to_string(layout.collector)},
                       {"compressed_pointers", layout.compressed_pointers},
                       {"cores", layout.cores},
                       {"slots", layout.slots},
                       {"executors_per_node", layout.executors_per_node},
                       {"executors_requested", layout.executors_requested},
                       {"executors_granted", layout.executors_granted}});
}

Json totals_json(const eventlog::Totals& totals) {
  return Json::object(
      {{"seconds", totals.seconds},
       {"task_ends", totals.task_ends},
       {"failed_task_ends", totals.failed_task_ends},
       {"spill", Json::object({{"memory_bytes", totals.memory_spilled}, {"disk_bytes", totals.disk_spilled}})}});
}

Json observed_json(const eventlog::RunTotals& observed) {
  const auto observed_stage = [](const auto& entry) {
    return Json::object({{"id", entry.first}}).merge(totals_json(entry.second));
  };
  return Json::object({{"outcome", to_string(observed.outcome)}})
      .merge(totals_json(observed.overall))
      .set("gaps", json_array(observed.gaps))
      .set("stages", json_array(observed.stages, observed_stage));
}

Json violation_json(const results::Violation& violation) {
  return Json::object({{"rule", violation.rule},
                       {"subject", text_or_null(violation.subject)},
                       {"actual", quantity_json(violation.actual, violation.unit)},
                       {"limit", quantity_json(violation.limit, violation.unit)},
                       {"unit", text_or_null(violation.unit)}});
}

}  // namespace spillway::report
