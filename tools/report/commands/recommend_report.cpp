#include <algorithm>
#include <array>
#include <cmath>

#include "model/cluster/summary/cost.h"
#include "tools/report/document/sections.h"
#include "tools/report/reports.h"

namespace spillway::report {
namespace {

using results::Offer;
using results::Recommendation;

std::vector<std::pair<std::string, const Offer*>> labelled_offers(const Recommendation& answer) {
  std::vector<std::pair<std::string, const Offer*>> offers{{"today", &answer.today}};
  if (answer.closest) offers.emplace_back("closest", &*answer.closest);
  for (const Offer& offer : answer.frontier) offers.emplace_back(offers.size() == 1 ? "best" : "faster", &offer);
  if (answer.slower) offers.emplace_back("slower", &*answer.slower);
  return offers;
}

std::string nodes_text(const Offer& offer) {
  std::string name = shorten(offer.result.name, 32);
  if (!offer.nodes) return name;
  return format_count(*offer.nodes) + (name.empty() ? "" : " x " + name);
}

std::string cost_text(const Prediction& prediction, const Recommendation& answer) {
  const bool money = prediction.cost.amount && results::finishes(prediction);
  return with_currency(finished_cost(prediction), money ? answer.currency : "");
}

std::string signed_share(double share) { return fmt::format("{:+.0f}%", std::round(share * 100) + 0.0); }

/// Such as "12% less (-14% to -9%)".
std::string change_text(const Ranged<double>& change, std::string_view less, std::string_view more) {
  constexpr double kUnnoticed = 0.005;
  const std::string range = format_range(signed_share(change.low), signed_share(change.high));
  const std::string size = fmt::format("{:.0f}% {}", std::abs(change.median) * 100, change.median < 0 ? less : more);
  return (std::abs(change.median) < kUnnoticed ? "no change" : size) + (range.empty() ? "" : " (" + range + ")");
}

std::string against_today(const Recommendation& answer) {
  const Prediction& best = answer.best->result.prediction;
  const Prediction& today = answer.today.result.prediction;
  const std::string unit = best.cost.amount && answer.currency.empty() ? " at the nodes' price" : "";
  std::string text = "It costs " + cost_text(best, answer) + unit;
  if (const auto& saving = answer.saving) {
    text += fmt::format(" against today's {}: {}", cost_text(today, answer),
                        change_text({-saving->median, -saving->high, -saving->low}, "less", "more"));
  }
  text += ". It takes " + finished_time(best);
  if (answer.slowdown) {
    text += fmt::format(" against {}: {}", finished_time(today), change_text(*answer.slowdown, "faster", "slower"));
  }
  if (today.verdict == Verdict::fails) return text + ". Today's shape fails";
  if (today.verdict == Verdict::at_risk) return text + ". Today's shape is at risk";
  const bool dearer = answer.saving && answer.saving->median < 0;
  return dearer ? text + ". Today's shape misses a margin or a limit" : text;
}

Lead recommendation_lead(const Recommendation& answer) {
  if (!answer.best) return {Tone::bad, "NO SHAPE", as_sentence(answer.reason)};
  const Offer& best = *answer.best;
  const Prediction& prediction = best.result.prediction;
  std::string executors =
      describe_executors(prediction.layout) + (best.result.name.empty() ? "" : ", on " + nodes_text(best));
  if (best.nodes && billing_of(answer.cluster).sold == Sold::workers) {
    const std::string_view type = best.result.name.empty() ? prediction.layout.worker_type : best.result.name;
    executors = fmt::format("{} workers of {}, of which the driver takes one", *best.nodes,
                            type.empty() ? "today's type" : type);
  }
  const std::string shape = executors + ". The job " + fits_or_spills(prediction);
  if (best.result.name.empty() && best.result.conf == answer.today.result.conf) {
    return {Tone::good, "KEEP",
            fmt::format("{}, takes {} and costs {}. No shape that was tried saves enough within the limits.", shape,
                        finished_time(prediction), finished_cost(prediction))};
  }
  return {Tone::good, "RECOMMENDED", as_sentence(shape + ". " + against_today(answer))};
}

void add_distance(Document& document, const results::Distance& distance) {
  std::vector<std::string> parts;
  for (const auto& [ratio, what] : {std::pair{distance.slots, "task slots"},
                                    {distance.memory_per_slot, "memory for each slot"},
                                    {distance.partitions, "shuffle partitions"}}) {
    if (ratio != 1) parts.push_back(fmt::format("{:.3g} times the {}", ratio, what));
  }
  const char* own = distance.from_log ? "logged run" : "scenario's own shape";
  if (!parts.empty()) document.add(Paragraph{fmt::format("Against the {}, it has {}.", own, fmt::join(parts, ", "))});
}

/// The changes that the table's other columns do not show.
std::string other_settings(const Offer& offer, const Offer& today) {
  constexpr auto kShown = std::to_array<std::string_view>(
      {"spark.executor.memory", "spark.executor.cores", "spark.executor.instances", "spark.cores.max", "spark.master",
       "spark.dynamicAllocation.maxExecutors", "spark.memory.offHeap.enabled", "spark.memory.offHeap.size"});
  results::Overrides rest;
  for (const auto& [key, value] : offer.changes) {
    const auto old = today.result.conf.find(key);
    if (std::ranges::count(kShown, key) > 0 || (old != today.result.conf.end() && old->second == value)) continue;
    rest.emplace(short_key(key), value);
  }
  return describe_changes(rest);
}

Table offers_table(const Recommendation& answer) {
  Table table{{left(""), "Executors", "Nodes", left("Verdict"), "Disk spill", "Time", "Cost", prose("Other settings")}};
  for (const auto& [role, offer] : labelled_offers(answer)) {
    const Prediction& prediction = offer->result.prediction;
    const Tone tone = role == "best" ? Tone::strong : Tone::plain;
    table.rows.push_back({Cell{role, tone}, Cell{brief_shape(prediction.layout), tone}, nodes_text(*offer),
                          verdict_cell(prediction.verdict), finished_spill(prediction), finished_time(prediction),
                          Cell{cost_text(prediction, answer), tone},
                          Cell{other_settings(*offer, answer.today), Tone::muted}});
  }
  return table;
}

}  // namespace

Document document_of(const Recommendation& answer, Medium medium) {
  Document document{answer.name, fmt::format("{}, {} tried", describe_cluster(answer.cluster),
                                             counted(answer.shapes_tried, "shape"))};
  document.subtitle += describe_scale(answer.scale);
  document.add(recommendation_lead(answer));
  if (!answer.best) {
    if (!answer.closest) return document;
    document.add(offers_table(answer));
    document.add(Paragraph{"The closest: " + verdict_with_cause(answer.closest->result.prediction)});
    return document;
  }
  const Prediction& best = answer.best->result.prediction;
  if (answer.distance) add_distance(document, *answer.distance);
  add_settings_to_paste(document, answer.best->changes, answer.form);
  document.add("Cost against time", offers_table(answer));
  if (answer.frontier.size() > 1 || answer.slower) {
    document.add_small_print(
        "--max-slowdown allows a slower shape, and --deadline asks for the cheapest within a given time.");
  }
  document.add("Before you roll it out", Bullets{answer.notes});
  add_margins(document, best, medium);
  if (medium == Medium::page) add_stages(document, best, medium);
  add_assumptions(document, best);
  return document;
}

Json json_of(const Recommendation& answer) {
  const auto offer_or_null = [](const std::optional<Offer>& offer) { return offer ? offer_json(*offer) : Json{}; };
  const auto share_json = [](const auto& share) { return share ? Json{share->median} : Json{}; };
  const auto share_range_json = [](const auto& share) { return share ? range_json(true, *share) : Json{}; };
  const auto& [from_log, slots, memory, partitions] = answer.distance.value_or(results::Distance{});
  const Json distance = Json::object({{"slots", slots}, {"memory_per_slot", memory}, {"partitions", partitions}});
  return json_answer(
      {{"name", answer.name},
       {"scale", answer.scale},
       {"currency", text_or_null(answer.currency)},
       {"best", offer_or_null(answer.best)},
       {"paste", answer.best ? Json{joined(lines_to_paste(answer.best->changes, answer.form), "\n")} : Json{}},
       {"reason", only_if(!answer.best, answer.reason)},
       {"saving", share_json(answer.saving)},
       {"saving_range", share_range_json(answer.saving)},
       {"slowdown", share_json(answer.slowdown)},
       {"slowdown_range", share_range_json(answer.slowdown)},
       {"distance", answer.distance ? distance : Json{}},
       {"notes", json_array(answer.notes)},
       {"shapes_tried", answer.shapes_tried},
       {"frontier", json_array(answer.frontier, offer_json)},
       {"slower", offer_or_null(answer.slower)},
       {"closest", offer_or_null(answer.closest)},
       {"today", offer_json(answer.today)}});
}

std::string csv_of(const Recommendation& answer) {
  const auto row = [](const auto& labelled) -> Json {
    const auto& [role, offer] = labelled;
    return offer_json(*offer).set("role", role).set("conf", describe_changes(offer->result.conf));
  };
  const CsvColumns first{"role", "name as node_type", "nodes", "layout/cores as cores",
                         "layout/heap_bytes as heap_bytes"};
  return csv_text(with_summary(first, {"conf"}), mapped(labelled_offers(answer), row));
}

}  // namespace spillway::report
