#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "model/config/effective_cluster.h"
#include "model/config/units.h"
#include "tools/planning/check/expectations.h"
#include "tools/planning/commands.h"
#include "tools/planning/fleet/history.h"
#include "tools/planning/fleet/plan_steps.h"
#include "tools/planning/recommend/shape_search.h"
#include "tools/planning/sizing.h"
#include "tools/planning/verify/verify.h"
#include "tools/results/check_result.h"

namespace spillway::planning {
namespace {

using results::ExecutorSize;
using results::FleetRun;
using results::SavingSource;

/// One run after a relocation.
struct ReplayedRun {
  results::RunFigures before;
  results::RunFigures after;
  std::set<std::string> broken_rules;
  std::vector<std::string> warnings;
  bool holds = false;
};

std::set<std::string> rules_broken(const std::optional<scenario::Expectations>& expect, const Prediction& prediction) {
  std::set<std::string> rules;
  for (const auto& violation : violations_of({expect ? &*expect : nullptr}, prediction)) rules.insert(violation.rule);
  return rules;
}

/// `known` is the prediction after the relocation, if that is at hand.
ReplayedRun replay_run(const RunToday& today, const Relocation& to, const SimulationOptions& options,
                       const Prediction* known) {
  const input::Input& run = today.input;
  const Shape shape = to.applied_to(run.shape);
  const bool stays = shape == run.shape;
  if (stays) known = &today.replay;
  const Prediction after = known != nullptr ? *known : try_simulate(run.workload, shape, options);
  ReplayedRun replayed{today.figures, stays ? today.figures : run_figures(today.corrected(after), shape),
                       rules_broken(run.expect, after), run.warnings};

  // A scenario's limits must go on holding. What it says of its verdict describes today's shape.
  std::set<std::string> excused = rules_broken(run.expect, today.replay);
  excused.insert({"verdict", "failure"});
  const bool never_known = today.replay.verdict == Verdict::inconclusive && after.verdict == Verdict::inconclusive;
  if (is_safe(after.verdict)) excused.emplace(results::kInconclusiveRule);
  replayed.holds = (is_safe(after.verdict) || never_known) && std::ranges::includes(excused, replayed.broken_rules);

  for (const auto& named : run.shapes) {
    if (!named.expect) continue;
    const Workload& workload = named.workload ? *named.workload : run.workload;
    const Prediction on_named = try_simulate(workload, to.applied_to(named.shape), options);
    replayed.broken_rules.merge(rules_broken(named.expect, on_named));
  }
  return replayed;
}

SavingSource source_of(std::string_view key) {
  if (key.starts_with("spark.sql.") || key == "spark.default.parallelism") return SavingSource::tasks;
  const bool count =
      key.starts_with("spark.dynamicAllocation.") || key == "spark.executor.instances" || key == "spark.cores.max";
  return count ? SavingSource::idle : SavingSource::memory;
}

class JobRuns {
 public:
  JobRuns(results::PlannedJob& job, const PlanOptions& options) : job_{job}, options_{options} {
    today_.input.log.reset();
  }

  /// Finds the cheapest shape and node on which every run of the job is safe.
  void size_alone() {
    const bool again = !job_.before.result.empty();
    job_.before = placement({}, today_.replay);
    if (!largest_.left_out.empty() || today_.replay.verdict == Verdict::inconclusive) {
      adopt(move_as_is(false), /*forced=*/true);
      job_.status = results::PlanStatus::inconclusive;
      job_.reason = job_.to_log = today_.replay.reason.empty() ? largest_.left_out : today_.replay.reason;
      return;
    }
    const Candidate as_is = move_as_is(true);
    const Sizing smaller{.heap = 1_MiB * (today_.replay.layout.heap * 3 / 4 / 1_MiB)};
    const Shape tighter = with_overrides(shape_, sizing_overrides(shape_, smaller));
    job_.to_log = try_simulate(workload_, tighter, with_trials(1, options_.simulation)).reason;

    // Where today's settings do not hold for every run, the search has to find some that do.
    if (const std::string miss = past_miss(job_.runs, options_); !miss.empty() && adopt(as_is) == nullptr) {
      job_.to_log = miss;
      return;
    }

    // A run that breaks on the best shape joins the search.
    constexpr std::size_t kMostRunsAdded = 2;
    std::deque<input::Input> added;
    for (;;) {
      const std::optional<Candidate> best = search_.cheapest();
      const bool found = best && search_.acceptable(*best);
      const FleetRun* breaks = found ? adopt(*best) : nullptr;
      if (found && breaks == nullptr) break;
      if (!found || added.size() == kMostRunsAdded) {
        if (again) return;  // on fewer nodes there is no shape, so the earlier one stands
        job_.reason = found ? "no shape was found that is safe for every run" : search_.why_nothing_is_offered(best);
        adopt(as_is, /*forced=*/true);
        return;
      }
      search_.add_run(added.emplace_back(RunToday{breaks->source, options_}.input));
      added.back().log.reset();
    }
    job_.reason.clear();
    if (effective_cluster(shape_).manager != Manager::local && !goal_.keeps({"spark.executor.memory"}))
      job_.cost_alone = results::cost_figure(job_.after.figures.cost);
  }

  /// Fills in what the largest run costs on each size.
  void price(std::span<const ExecutorSize> sizes) {
    job_.size_costs.assign(sizes.size(), std::nullopt);
    for_each_index(options_.simulation, sizes.size(), [&](std::size_t index) {
      if (const auto on = on_size(sizes[index])) job_.size_costs[index] = results::cost_figure(on->prediction.cost);
    });
  }

  /// Moves the job to the cheapest size on which all its runs are safe. If there is none, it keeps its own.
  void adopt_cheapest(std::span<const ExecutorSize> sizes) {
    std::multimap<double, std::size_t> by_cost;
    for (std::size_t index = 0; index < job_.size_costs.size(); ++index) {
      if (const auto cost = job_.size_costs[index]) by_cost.emplace(*cost, index);
    }
    for (const auto& [cost, index] : by_cost) {
      if (const auto on = on_size(sizes[index]); !on || adopt(*on) != nullptr) continue;
      job_.standard_size = index;
      return;
    }
  }

 private:
  /// The job, which has been sized alone, on another size of executor: with its other settings, on the cheapest node,
  /// and with as many cores in all, or more if it would be too slow.
  [[nodiscard]] std::optional<Candidate> on_size(const ExecutorSize& size) const {
    /// The model cannot see all that a task holds, so a job gets less than this only if its own search chose so.
    constexpr Bytes kTrustedHeapPerCore = 1_GiB;
    const ExecutorSize& own = job_.after.size;
    const Relocation alone{find_node_type(goal_.node_types, job_.after.node_type), job_.after.conf};
    if (own == ExecutorSize{size.cores, size.heap, own.overhead > 0_B ? size.overhead : 0_B})
      return search_.as_given(alone);
    if (size.heap / size.cores < std::min(own.heap / own.cores, kTrustedHeapPerCore) ||
        size.overhead < std::max(extra_overhead_per_core(own) * size.cores, std::min(own.overhead, 1_B))) {
      return std::nullopt;
    }
    const MoveStart from{workload_, alone.applied_to(shape_)};
    Sizing sizing = with_slots_each(from.layout, std::max(size.cores / from.conf.scheduling.task_cpus, 1));
    results::Overrides conf = sizing_overrides(from.shape, {size.heap, size.cores, sizing.executors});
    if (own.overhead > 0_B) conf["spark.executor.memoryOverhead"] = to_spark_size(size.overhead);
    for (const auto& [key, had] : {std::pair{"spark.executor.pyspark.memory", from.layout.pyspark},
                                   {"spark.memory.offHeap.size", from.layout.off_heap}}) {
      if (had > 0_B) conf[key] = to_spark_size(round_size_up(had * size.cores / own.cores));
    }
    const std::vector<Relocation> places = search_.on_each_node(alone.with(conf).conf);
    for (const Relocation& to : std::span{places}.first(std::min<std::size_t>(places.size(), 2))) {
      Candidate candidate = search_.as_given(to, /*more_executors=*/true);
      const bool no_worse = static_cast<int>(candidate.standing.grade) <= job_.grade;
      if (no_worse && search_.acceptable(candidate)) return candidate;
    }
    return std::nullopt;
  }

  /// Replays every run after the relocation, and makes that the job's plan if all hold or it is `forced`. Otherwise it
  /// returns the largest run that breaks.
  const FleetRun* adopt(const Candidate& chosen, bool forced = false) {
    std::vector<ReplayedRun> replays(job_.runs.size());
    for_each_index(options_.simulation, replays.size(), [&](std::size_t index) {
      const FleetRun& run = job_.runs[index];
      replays[index] = &run == &largest_ ? replay_run(today_, chosen.to, options_.simulation, &chosen.prediction)
                                         : replay_run({run.source, options_}, chosen.to, options_.simulation, nullptr);
    });
    const FleetRun* breaks = nullptr;
    for (std::size_t index = 0; index < replays.size(); ++index) {
      const FleetRun& run = job_.runs[index];
      if (!replays[index].holds && (breaks == nullptr || run.rows > breaks->rows)) breaks = &run;
    }
    if (breaks != nullptr && !forced) return breaks;

    job_.broken_rules.clear();
    for (std::size_t index = 0; index < replays.size(); ++index) {
      job_.runs[index].before = replays[index].before;
      job_.runs[index].after = replays[index].after;
      job_.broken_rules.merge(replays[index].broken_rules);
      job_.warnings.insert(replays[index].warnings.begin(), replays[index].warnings.end());
    }
    job_.after = placement(chosen.to, chosen.prediction);
    job_.grade = static_cast<int>(chosen.standing.grade);
    job_.status = job_.after.conf == job_.before.conf ? results::PlanStatus::kept : results::PlanStatus::planned;
    job_.notes = notes_on_nodes(shape_, today_.node ? today_.node->node : Node{}, chosen.to, options_.goal);
    job_.notes.insert(job_.notes.end(), today_.notes.begin(), today_.notes.end());
    if (search_.cut_short())
      job_.warnings.emplace("The search stopped at its limit on work, and this is its best so far.");
    if (chosen.standing.grade == Standing::Grade::too_slow)
      job_.notes.emplace_back("No safe shape on the nodes that it may take is about as fast as today's.");
    divide_saving(chosen.to);
    forecast(chosen.to);
    return nullptr;
  }

  [[nodiscard]] Goal own_goal() const {
    Goal goal = options_.goal;
    // A larger run that cannot be replayed whole counts as growth.
    const double most_rows = std::ranges::max(job_.runs, {}, &FleetRun::rows).rows;
    if (largest_.rows > 0 && most_rows > largest_.rows)
      goal.growth = ((1 + goal.growth) * most_rows / largest_.rows) - 1;
    if (goal.deadline) *goal.deadline /= today_.correction;
    if (goal.node_types.empty() && logged_node_ != nullptr) goal.node_types = {*logged_node_};
    if (job_.node_limits.contains("")) goal.most_nodes = job_.node_limits.at("");
    for (scenario::NodeType& type : goal.node_types) {
      if (job_.node_limits.contains(type.name)) type.nodes = job_.node_limits.at(type.name);
    }
    return goal_for(std::move(goal), shape_);
  }

  [[nodiscard]] results::Placement placement(const Relocation& to, const Prediction& replay) const {
    const Shape shape = to.applied_to(shape_);
    const bool stays = shape == shape_;
    Prediction prediction = stays ? today_.measured : today_.corrected(replay);
    if (!largest_.left_out.empty() && is_safe(prediction.verdict)) {
      prediction.verdict = Verdict::inconclusive;
      prediction.reason = largest_.left_out;
    }
    const scenario::NodeType* type = to.node == nullptr && today_.node ? &*today_.node : to.node;
    const Layout& layout = prediction.layout;
    const int executors = layout.cannot_start ? layout.executors_requested : layout.executors_granted;
    results::Placement placed{.node_type = type != nullptr ? type->name : "",
                              .conf = shape.overrides,
                              .size = {layout.cores, layout.heap, layout.overhead},
                              .executors = results::only_if(executors < kMaxExecutors, executors),
                              .figures = stays ? today_.figures : run_figures(prediction, shape),
                              .margins = results::margins_of(prediction),
                              .cause = prediction.failure ? cause_in_brief(prediction) : ""};
    placed.figures.verdict = prediction.verdict;
    if (results::RunFigures& figures = placed.figures; !stays) {
      widen_by_spread(1, run_to_run_spread(job_.runs), figures.low, figures.high);
      prediction.seconds = {figures.seconds, figures.seconds * figures.low, figures.seconds * figures.high};
    }
    placed.result = options_.describe({{placed.node_type, placed.conf, std::move(prediction)},
                                       type != nullptr ? type->node : Node{},
                                       placed.figures.nodes,
                                       settings_to_paste(today_.input, shape)});
    return placed;
  }

  /// Without a replay to show what the job needs of its disk, it has to keep what it has.
  [[nodiscard]] bool keeps_disk(const Candidate& moved) const {
    if (!today_.node || !today_.node->node.disk || !moved.to.node->node.disk) return true;
    const auto sharing = [](const Layout& each) {
      return std::max(1, std::min(each.executors_per_node.value_or(1), each.executors_granted));
    };
    const Layout had = compute_layout(Relocation{&*today_.node}.applied_to(shape_));
    return *moved.to.node->node.disk / sharing(moved.prediction.layout) >= *today_.node->node.disk / sharing(had);
  }

  /// Today's settings on the cheapest new node where they do no worse. If there is none, the job stays where it is.
  Candidate move_as_is(bool has_verdict) {
    constexpr std::size_t kMostNodesTried = 8;
    job_.breaks_as_is.clear();
    std::vector<Relocation> places = search_.on_each_node({});
    places.resize(std::min(places.size(), kMostNodesTried));
    std::string fault = places.empty() ? "no node type has room for its executors" : "";
    for (const Relocation& to : places) {
      Candidate moved = search_.as_given(to);
      const Verdict verdict = moved.prediction.verdict;
      const bool no_worse =
          is_safe(verdict) || (verdict == today_.replay.verdict && results::has_figures(today_.replay));
      if (to.node == nullptr || (has_verdict ? no_worse : keeps_disk(moved))) return moved;
      const std::string why =
          has_verdict ? cause_in_brief(moved.prediction) : "its executors have less disk than today";
      if (fault.empty()) fault = fmt::format("on {}, {}", to.node->name, why);
    }
    job_.breaks_as_is = fault;
    return {.prediction = today_.replay};
  }

  /// What `to` changes of the `made` sources, and nothing else.
  [[nodiscard]] Relocation part_of(const Relocation& to, const std::set<SavingSource>& made) const {
    Relocation part{made.contains(SavingSource::node) && to.node != nullptr ? to.node : logged_node_, to.conf};
    std::erase_if(part.conf, [&](const auto& change) { return !made.contains(source_of(change.first)); });
    const Layout& had = today_.replay.layout;
    const Shape shape = part.applied_to(shape_);
    const int slots = compute_layout(shape).slots;
    if (made.contains(SavingSource::idle) || slots == had.slots || !made.contains(SavingSource::memory)) return part;
    return part.with(sizing_overrides(shape, with_slots_each(had, slots)));
  }

  /// Makes the changes one source at a time, and books what each saves. One with which the job does not finish waits
  /// for the others.
  void divide_saving(const Relocation& to) {
    job_.savings = {};
    if (!job_.compared()) return;
    using enum SavingSource;
    double cost = job_.cost_of(job_.before.figures);
    const auto book = [&](SavingSource source, const results::RunFigures& figures) {
      const double now = job_.cost_of(figures);
      Ranged<double>& saving = job_.savings.at(static_cast<std::size_t>(source));
      cost += saving.median;
      saving = {cost - now, cost - (now * figures.high), cost - (now * figures.low)};
      cost = now;
    };
    std::set<SavingSource> made;
    const auto try_to_book = [&](SavingSource source) {
      const Shape shape = part_of(to, made).applied_to(shape_);
      const Prediction prediction = try_simulate(workload_, shape, options_.simulation);
      if (results::finishes(prediction)) book(source, run_figures(today_.corrected(prediction), shape));
      return results::finishes(prediction);
    };
    std::set<SavingSource> waiting;
    if (to.node != nullptr) waiting.insert(node);
    for (const auto& change : to.conf) waiting.insert(source_of(change.first));
    // Packing today's executors onto today's type may already differ from the log's hosts.
    if (waiting.size() > 1 && part_of(to, made).node != nullptr) try_to_book(node);
    for (auto next = waiting.begin(); waiting.size() > 1 && next != waiting.end();) {
      made.insert(*next);
      if (try_to_book(*next)) {
        waiting.erase(next);
        next = waiting.begin();
      } else {
        made.erase(*next++);
      }
    }
    if (!waiting.empty()) book(*waiting.begin(), job_.after.figures);
  }

  void forecast(const Relocation& to) {
    constexpr double kFurthestScale = 100;
    job_.months_left.reset();
    const double growth = job_.growth_per_month.value_or(0);
    if (growth <= 0 || !is_safe(job_.after.figures.verdict)) return;
    // The largest run has been growing since it ran, and the months count from the latest.
    const double since = (job_.runs.back().start.value_or(0) - largest_.start.value_or(0)) / results::kSecondsPerMonth;
    const Shape shape = to.applied_to(shape_);
    const auto gives_way = [&](int months) {
      const double scale = std::pow(1 + growth, months + (largest_.start ? since : 0));
      SimulationOptions grown = options_.simulation;
      grown.scale *= scale;
      return scale > kFurthestScale || !is_safe(try_simulate(workload_, shape, grown).verdict);
    };
    const int held = least_that(gives_way, 1, results::kForecastMonths + 1) - 1;
    if (held < results::kForecastMonths) job_.months_left = held;
  }

  results::PlannedJob& job_;
  const PlanOptions& options_;
  const FleetRun& largest_ = largest_run(job_);
  RunToday today_{largest_.source, options_};
  const Workload& workload_ = today_.input.workload;
  const Shape& shape_ = today_.input.shape;
  /// Today's node, where a log's shape has none.
  const scenario::NodeType* logged_node_ = today_.node && shape_.cluster.node == Node{} ? &*today_.node : nullptr;
  Goal goal_ = own_goal();
  ShapeSearch search_{today_.input, goal_, options_.simulation, today_.replay, kNoProgress};
};

}  // namespace

void plan_job(results::PlannedJob& job, results::PlanStep step, std::span<const ExecutorSize> sizes,
              const PlanOptions& options) {
  constexpr int kPricingTrials = 3;
  using enum results::PlanStep;
  if (step == size_alone && std::exchange(job.to_size, false)) JobRuns{job, options}.size_alone();
  if (step == adopt_sizes && job.cost_alone) JobRuns{job, options}.adopt_cheapest(sizes);
  if (step != price_sizes || !job.cost_alone) return;
  PlanOptions quick = options;
  if (int& trials = quick.simulation.trials; trials == 0 || trials > kPricingTrials) trials = kPricingTrials;
  JobRuns{job, quick}.price(sizes);
}

}  // namespace spillway::planning
