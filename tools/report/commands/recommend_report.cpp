#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "model/cluster/summary/cost.h"
#include "tools/report/commands/reports.h"
#include "tools/report/data/prediction_json.h"
#include "tools/report/document/phrases.h"
#include "tools/report/document/sections.h"
#include "tools/report/document/settings_text.h"
#include "tools/report/document/text.h"
#include "tools/report/figures/figures.h"
#include "tools/report/plan/plan_report.h"

namespace spillway::report {
namespace {

using results::Offer;
using results::Recommendation;

struct LabelledOffer {
  std::string role;
  const Offer* offer;
};

std::vector<LabelledOffer> labelled_offers(const Recommendation& recommendation) {
  std::vector<LabelledOffer> offers{{"today", &recommendation.today}};
  if (recommendation.closest) offers.push_back({"closest", &*recommendation.closest});
  for (const Offer& offer : recommendation.frontier) offers.push_back({offers.size() == 1 ? "best" : "faster", &offer});
  if (recommendation.slower) offers.push_back({"slower", &*recommendation.slower});
  return offers;
}

std::string nodes_text(const Offer& offer) {
  std::string name = shorten(offer.result.name, 32);
  if (!offer.nodes) return name;
  return format_count(*offer.nodes) + (name.empty() ? "" : " x " + name);
}

std::string cost_text(const Prediction& prediction, const Recommendation& recommendation) {
  const bool money = prediction.cost.amount && results::finishes(prediction);
  return with_currency(finished_cost(prediction), money ? recommendation.currency : "");
}

std::string signed_share(double share) { return fmt::format("{:+.0f}%", std::round(share * 100) + 0.0); }

/// Such as "12% less (-14% to -9%)".
std::string change_text(const Ranged<double>& change, std::string_view less, std::string_view more) {
  constexpr double kUnnoticed = 0.005;
  const std::string range = signed_share(change.low) == signed_share(change.high)
                                ? ""
                                : fmt::format(" ({} to {})", signed_share(change.low), signed_share(change.high));
  if (std::abs(change.median) < kUnnoticed) return "no change" + range;
  return fmt::format("{:.0f}% {}{}", std::abs(change.median) * 100, change.median < 0 ? less : more, range);
}

std::string against_today(const Recommendation& recommendation) {
  const Prediction& best = recommendation.best->result.prediction;
  const Prediction& today = recommendation.today.result.prediction;
  const std::string unit = best.cost.amount && recommendation.currency.empty() ? " at the nodes' price" : "";
  std::string text = "It costs " + cost_text(best, recommendation) + unit;
  if (const auto& saving = recommendation.saving) {
    text += fmt::format(" against today's {}: {}", cost_text(today, recommendation),
                        change_text({-saving->median, -saving->high, -saving->low}, "less", "more"));
  }
  text += ". It takes " + finished_time(best);
  if (recommendation.slowdown) {
    text +=
        fmt::format(" against {}: {}", finished_time(today), change_text(*recommendation.slowdown, "faster", "slower"));
  }
  if (today.verdict == Verdict::fails) return text + ". Today's shape fails";
  if (today.verdict == Verdict::at_risk) return text + ". Today's shape is at risk";
  const bool dearer = recommendation.saving && recommendation.saving->median < 0;
  return dearer ? text + ". Today's shape misses a margin or a limit" : text;
}

Lead recommendation_lead(const Recommendation& recommendation) {
  if (!recommendation.best) return {Tone::bad, "NO SHAPE", as_sentence(recommendation.reason)};
  const Offer& best = *recommendation.best;
  const Prediction& prediction = best.result.prediction;
  std::string executors =
      describe_executors(prediction.layout) + (best.result.name.empty() ? "" : ", on " + nodes_text(best));
  if (best.nodes && billing_of(recommendation.cluster).sold == Sold::workers) {
    const std::string_view type = best.result.name.empty() ? prediction.layout.worker_type : best.result.name;
    executors = fmt::format("{} workers of {}, of which the driver takes one", *best.nodes,
                            type.empty() ? "today's type" : type);
  }
  const std::string shape =
      fmt::format("{}. The job {}", executors,
                  prediction.verdict == Verdict::fits ? "fits" : "spills " + finished_spill(prediction));
  if (best.result.name.empty() && best.result.conf == recommendation.today.result.conf) {
    return {Tone::good, "KEEP",
            fmt::format("{}, takes {} and costs {}. No shape that was tried saves enough within the limits.", shape,
                        finished_time(prediction), finished_cost(prediction))};
  }
  return {Tone::good, "RECOMMENDED", as_sentence(shape + ". " + against_today(recommendation))};
}

std::string distance_text(const results::Distance& distance) {
  std::vector<std::string> parts;
  for (const auto& [ratio, what] : {std::pair{distance.slots, "task slots"},
                                    {distance.memory_per_slot, "memory for each slot"},
                                    {distance.partitions, "shuffle partitions"}}) {
    if (ratio != 1) parts.push_back(fmt::format("{:.3g} times the {}", ratio, what));
  }
  if (parts.empty()) return "";
  return fmt::format("Against the {}, it has {}.", distance.from_log ? "logged run" : "scenario's own shape",
                     fmt::join(parts, ", "));
}

/// The changes that the table's other columns do not show, by the last parts of their keys.
std::string other_settings(const Offer& offer, const Offer& today) {
  constexpr std::array<std::string_view, 8> kShown{"spark.executor.memory",
                                                   "spark.executor.cores",
                                                   "spark.executor.instances",
                                                   "spark.cores.max",
                                                   "spark.master",
                                                   "spark.dynamicAllocation.maxExecutors",
                                                   "spark.memory.offHeap.enabled",
                                                   "spark.memory.offHeap.size"};
  results::Overrides rest;
  for (const auto& [key, value] : offer.changes) {
    const auto old = today.result.conf.find(key);
    if (std::ranges::count(kShown, key) > 0 || (old != today.result.conf.end() && old->second == value)) continue;
    std::string_view name = key;
    for (const std::string_view prefix : {"spark.", "sql.", "executor.", "shuffle.", "files."}) {
      if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
    }
    rest.emplace(name, value);
  }
  return describe_changes(rest);
}

Table offers_table(const Recommendation& recommendation) {
  Table table{{{"", Align::left},
               {"Executors"},
               {"Nodes"},
               {"Verdict", Align::left},
               {"Disk spill"},
               {"Time"},
               {"Cost"},
               {"Other settings", Align::prose}}};
  for (const auto& [role, offer] : labelled_offers(recommendation)) {
    const Prediction& prediction = offer->result.prediction;
    const Tone tone = role == "best" ? Tone::strong : Tone::plain;
    table.rows.push_back({{role, tone},
                          {brief_shape(prediction.layout), tone},
                          nodes_text(*offer),
                          verdict_cell(prediction.verdict),
                          finished_spill(prediction),
                          finished_time(prediction),
                          {cost_text(prediction, recommendation), tone},
                          {other_settings(*offer, recommendation.today), Tone::muted}});
  }
  return table;
}

Figure frontier_figure(const Recommendation& recommendation) {
  // A shape that lies further out than this would squeeze the frontier into a corner.
  constexpr double kFurthest = 3;
  const Prediction& best = recommendation.best->result.prediction;
  const double dearest = results::cost_figure(recommendation.frontier.back().result.prediction.cost);
  std::vector<PlottedShape> plotted;
  std::string left_out;
  for (const auto& [role, offer] : labelled_offers(recommendation)) {
    const Prediction& prediction = offer->result.prediction;
    if (!results::finishes(prediction) || prediction.cost.amount.has_value() != best.cost.amount.has_value()) continue;
    if (prediction.seconds.median > kFurthest * best.seconds.median ||
        results::cost_figure(prediction.cost) > kFurthest * dearest) {
      left_out +=
          fmt::format(" Off the chart: {}, at {} and {}.", role, finished_time(prediction), finished_cost(prediction));
      continue;
    }
    plotted.push_back({role == "faster" ? counted(prediction.layout.executors_granted, "executor") : role, &prediction,
                       role == "best" || role == "faster"});
  }
  Figure figure = cost_time_figure(plotted);
  figure.caption += left_out;
  return figure;
}

Json offer_or_null(const std::optional<Offer>& offer) { return offer ? offer_json(*offer) : Json{}; }

}  // namespace

Json offer_json(const Offer& offer) {
  return shape_json(offer.result)
      .set("name", results::only_if(!offer.result.name.empty(), offer.result.name))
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

Json share_json(const std::optional<Ranged<double>>& share) { return share ? Json{share->median} : Json{}; }

Json share_range_json(const std::optional<Ranged<double>>& share) {
  return share ? Json::array({share->low, share->high}) : Json{};
}

Json distance_json(const std::optional<results::Distance>& distance) {
  if (!distance) return {};
  return Json::object({{"slots", distance->slots},
                       {"memory_per_slot", distance->memory_per_slot},
                       {"partitions", distance->partitions}});
}

Document recommend_document(const Recommendation& recommendation, Medium medium) {
  Document document{recommendation.name, fmt::format("{}, {} tried", describe_cluster(recommendation.cluster),
                                                     counted(recommendation.shapes_tried, "shape"))};
  if (recommendation.scale != 1) document.subtitle += fmt::format(", {:g} times the data", recommendation.scale);
  document.add(recommendation_lead(recommendation));
  if (!recommendation.best) {
    if (!recommendation.closest) return document;
    document.add(offers_table(recommendation));
    document.add(Paragraph{"The closest: " + verdict_with_cause(recommendation.closest->result.prediction)});
    return document;
  }
  const Prediction& best = recommendation.best->result.prediction;
  if (const std::string distance = distance_text(recommendation.distance.value_or(results::Distance{}));
      !distance.empty()) {
    document.add(Paragraph{distance});
  }
  add_tiles(document, best);
  add_settings_to_paste(document, recommendation.best->changes, recommendation.form);
  document.add(Heading{"Cost against time"});
  if (medium == Medium::page) document.add(frontier_figure(recommendation));
  document.add(offers_table(recommendation));
  if (recommendation.frontier.size() > 1 || recommendation.slower) {
    document.add(
        Paragraph{"--max-slowdown allows a slower shape, and --deadline asks for the cheapest within a given time.",
                  Tone::muted});
  }
  document.add(Heading{"Before you roll it out"});
  document.add(Bullets{recommendation.notes});
  add_margins(document, best, medium);
  if (medium == Medium::page) add_stages(document, best, medium);
  add_assumptions(document, best);
  return document;
}

Json recommend_json(const Recommendation& recommendation) {
  return json_answer().merge(Json::object(
      {{"name", recommendation.name},
       {"scale", recommendation.scale},
       {"currency", results::only_if(!recommendation.currency.empty(), recommendation.currency)},
       {"best", offer_or_null(recommendation.best)},
       {"paste", recommendation.best ? Json{text_to_paste(recommendation.best->changes, recommendation.form)} : Json{}},
       {"reason", results::only_if(!recommendation.best, recommendation.reason)},
       {"saving", share_json(recommendation.saving)},
       {"saving_range", share_range_json(recommendation.saving)},
       {"slowdown", share_json(recommendation.slowdown)},
       {"slowdown_range", share_range_json(recommendation.slowdown)},
       {"distance", distance_json(recommendation.distance)},
       {"notes", json_array(recommendation.notes)},
       {"shapes_tried", recommendation.shapes_tried},
       {"frontier", json_array(recommendation.frontier, offer_json)},
       {"slower", offer_or_null(recommendation.slower)},
       {"closest", offer_or_null(recommendation.closest)},
       {"today", offer_json(recommendation.today)}}));
}

std::string recommend_csv(const Recommendation& recommendation) {
  CsvRow header{"role", "node_type", "nodes", "cores", "heap_bytes"};
  std::ranges::move(summary_header(), std::back_inserter(header));
  header.emplace_back("conf");
  std::vector<CsvRow> rows{header};
  for (const auto& [role, offer] : labelled_offers(recommendation)) {
    const Prediction& prediction = offer->result.prediction;
    CsvRow& row = rows.emplace_back(
        CsvRow{role, offer->result.name, offer->nodes, prediction.layout.cores, prediction.layout.heap});
    std::ranges::move(summary_row(prediction), std::back_inserter(row));
    row.emplace_back(describe_changes(offer->result.conf));
  }
  return csv_text(rows);
}

}  // namespace spillway::report
