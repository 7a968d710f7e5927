#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "model/cluster/summary/cost.h"
#include "model/config/effective_cluster.h"
#include "model/config/platform.h"
#include "tools/planning/commands.h"
#include "tools/planning/recommend/shape_search.h"

namespace spillway::planning {
namespace {

results::Offer make_offer(const input::Input& input, const Relocation& to, Prediction prediction) {
  const Shape shape = to.applied_to(input.shape);
  const int executors = prediction.layout.executors_granted;
  const auto nodes = nodes_held(prediction.layout, effective_cluster(shape), executors);
  return {{to.node != nullptr ? to.node->name : "", shape.overrides, std::move(prediction)},
          shape.cluster.node,
          results::only_if(executors < kMaxExecutors, nodes),
          settings_to_paste(input, shape)};
}

std::optional<results::Distance> distance_between(const Shape& own, const Shape& other, bool from_log) {
  const auto figures = [](const Shape& shape) {
    const Layout layout = compute_layout(shape);
    const PartitioningConf conf = resolve_conf(shape).partitioning;
    return std::array{static_cast<double>(layout.executors_granted) * layout.slots,
                      (layout.heap + layout.off_heap).real() / std::max(layout.slots, 1),
                      static_cast<double>(conf.initial_partitions.value_or(conf.shuffle_partitions))};
  };
  try {
    const auto from = figures(own);
    const auto to = figures(other);
    if (std::ranges::min(from) <= 0) return std::nullopt;
    return results::Distance{from_log, to[0] / from[0], to[1] / from[1], to[2] / from[2]};
  } catch (const InputError&) {
    return std::nullopt;  // the input's own settings are wrong, and the planner's flags mend them
  }
}

/// What to know before rolling `offer` out.
void add_rollout_notes(const input::Input& input, const results::Offer& offer, const Goal& goal,
                       std::vector<std::string>& notes) {
  const Prediction& prediction = offer.result.prediction;
  if (const double spare = least_spare_share(prediction); spare < goal.wanted_margin()) {
    notes.push_back(fmt::format("No shape leaves {:g}% of every limit free. This one comes nearest, with {:.0f}%.",
                                goal.wanted_margin() * 100, std::max(spare, 0.0) * 100));
  }
  std::ranges::move(settings_set_in_code(input.workload, offer.changes), std::back_inserter(notes));
  const Settings today = effective_settings(input.shape);
  for (const char* key : {kOverheadKey, kPysparkKey}) {
    if (!input.workload.evidence.planned_with || !today.contains(key) || !offer.result.conf.contains(key)) continue;
    notes.push_back(fmt::format(
        "A log does not show what {0} is used for, so each slot keeps what it had. --unset {0} lifts that.", key));
  }
  if (!input.workload.profiles.empty()) {
    notes.emplace_back(
        "The job builds resource profiles in its code. The figures assume that they get these sizes too.");
  }
  if (prediction.cost.amount) return;
  const bool has_nodes = billing_of(effective_cluster(input.shape)).sold != Sold::resources;
  notes.push_back(
      fmt::format("A unit-hour is one core or {:g} GiB for an hour, the driver's included.{}", kGibPerUnit,
                  has_nodes ? " For money, give --node-memory, --node-cores and --node-price, or --node-types." : ""));
}

void compare_with_today(const Prediction& best, results::Recommendation& answer) {
  const Prediction& today = answer.today.result.prediction;
  const Ranged<double>& seconds = best.seconds;
  if (!results::finishes(today) || today.seconds.median <= 0 || seconds.median <= 0) return;
  const auto slowdown = [&](double time) { return (time / today.seconds.median) - 1; };
  answer.slowdown = {slowdown(seconds.median), slowdown(seconds.low), slowdown(seconds.high)};
  if (best.cost.amount.has_value() != today.cost.amount.has_value()) {
    answer.notes.emplace_back(
        "Today's nodes have no price, so no saving is shown. Give --node-memory, --node-cores and --node-price.");
  } else if (results::cost_figure(today.cost) > 0) {
    const double share = results::cost_figure(best.cost) / results::cost_figure(today.cost);
    const auto saving = [&](double time) { return 1 - (share * (time / seconds.median)); };
    answer.saving = {saving(seconds.median), saving(seconds.high), saving(seconds.low)};
  }
}

}  // namespace

std::vector<std::string> notes_on_nodes(const Shape& today, const Node& todays_node, const Relocation& to,
                                        const Goal& asked) {
  const Shape shape = to.applied_to(today);
  const Cluster cluster = effective_cluster(shape);
  const Layout layout = compute_layout(shape);
  const Sold sold = billing_of(cluster).sold;
  std::vector<std::string> notes;
  const int cores_asked = std::min(layout.executors_per_node.value_or(1), layout.executors_granted) * layout.cores;
  if (cluster.node.cores && cores_asked > *cluster.node.cores) {
    notes.push_back(
        fmt::format("The manager counts only memory, so it puts executors with {} cores on a node of {:g}. The time "
                    "allows for that.",
                    cores_asked, *cluster.node.cores));
  }
  if (resolve_conf(shape).scheduling.dynamic.enabled) {
    notes.push_back(fmt::format(
        "With dynamic allocation, the number of executors is the most that the job may take.{}",
        sold == Sold::nodes
            ? " An executor that it gives up saves money only if the cluster shrinks or another job takes its place."
            : ""));
  }
  if (to.node != nullptr && to.node->node != todays_node && !to.node->node.cpu_speed && sold == Sold::nodes) {
    notes.emplace_back(
        "The new nodes' cores are taken to be as fast as today's. A column cpu_speed in the node types says "
        "otherwise.");
  }
  if (asked.node_types.empty()) return notes;
  if (sold != Sold::nodes && !(to.node != nullptr ? to.node->node : todays_node).price_per_hour) {
    notes.push_back(fmt::format("{} offers none of the listed node types, so its cost is in unit-hours.",
                                rules_in_force(cluster).title));
  }
  if (const auto& unread = asked.node_types.front().unread_columns; !unread.empty()) {
    notes.push_back(fmt::format("These columns of the node types are not read: {}.", fmt::join(unread, ", ")));
  }
  return notes;
}

results::Recommendation recommend(const input::Input& input, const Goal& asked, const SimulationOptions& options,
                                  const ReportProgress& progress) {
  const Goal goal = goal_for(asked, input.shape);
  progress("Simulating today's shape");
  results::Recommendation answer{subject_of(input, options.scale),
                                 make_offer(input, {}, simulate(input.workload, input.shape, options))};
  const Prediction& today = answer.today.result.prediction;
  if (today.verdict == Verdict::inconclusive) {
    answer.reason = "the input is inconclusive: " + today.reason;
    // Where only the planner's flags took today's shape beyond what a log vouches for, the search may lead back.
    if (!input.log || input.shape == input.log->shape || input.workload.evidence.inconclusive) return answer;
  }
  ShapeSearch search{input, goal, options, today, progress};
  const std::optional<Candidate> best = search.cheapest();
  answer.shapes_tried = search.shapes_tried();
  if (!best || !search.acceptable(*best)) {
    if (!answer.reason.empty()) return answer;
    answer.reason = search.why_nothing_is_offered(best);
    if (best) answer.closest = make_offer(input, best->to, best->prediction);
    return answer;
  }
  answer.reason.clear();
  answer.best = answer.frontier.emplace_back(make_offer(input, best->to, best->prediction));
  answer.notes = search.notes_on_search(*best);
  std::ranges::move(notes_on_nodes(input.shape, input.shape.cluster.node, best->to, asked),
                    std::back_inserter(answer.notes));
  add_rollout_notes(input, answer.frontier.front(), goal, answer.notes);
  for (Candidate& other : search.alternatives(*best)) {
    results::Offer offer = make_offer(input, other.to, std::move(other.prediction));
    if (other.standing.grade == Standing::Grade::too_slow) {
      answer.slower = std::move(offer);
    } else {
      answer.frontier.push_back(std::move(offer));
    }
  }
  if (best->to.node != nullptr) answer.currency = best->to.node->currency;
  answer.distance = distance_between(input.log ? input.log->shape : input.unchanged, best->to.applied_to(input.shape),
                                     input.log != nullptr);
  compare_with_today(best->prediction, answer);
  return answer;
}

}  // namespace spillway::planning
