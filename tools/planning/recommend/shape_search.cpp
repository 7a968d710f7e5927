#include "tools/planning/recommend/shape_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/cluster/summary/cost.h"
#include "model/config/effective_cluster.h"
#include "sim/random.h"
#include "tools/planning/sizing.h"

namespace spillway::planning {
namespace {

using Grade = Standing::Grade;

/// A descent may take the steps of so many trials of today's shape, within bounds, and always tries a few shapes.
constexpr double kTrialsOfDescent = 100;
constexpr double kLeastWorkOfDescent = 2e7;
constexpr double kMostWorkOfDescent = 1.5e8;
constexpr std::size_t kLeastShapes = 30;
/// Screening gives a shape the trials that these steps pay for.
constexpr double kScreeningWorkOfShape = 2e4;
constexpr double kMostScreeningTrials = 7;
/// A third seed for a finalist, and each shape that is shown beside the best, get the trials that these pay for.
constexpr double kWorkOfExtra = 3e6;
constexpr double kLeastTrialsShown = 5;

enum SeedName : std::uint64_t { kScreeningSeed = 2, kRecheckSeed };

SimulationOptions with_seed(SimulationOptions options, SeedName name, int trials) {
  options.seed = sim::mix(options.seed + sim::mix(name));
  options.trials = trials;
  return options;
}

/// A node that sets no limit and has no price.
const scenario::NodeType kAnyNode;

double cost_of(const Candidate& candidate) { return results::cost_figure(candidate.prediction.cost); }
double slots_of(const Layout& layout) {
  return std::max(layout.executors_granted, 1) * static_cast<double>(layout.slots);
}

double busy_share(const Prediction& prediction) {
  const double available = slots_of(prediction.layout) * prediction.seconds.median;
  return available > 0 ? std::min(prediction.task_seconds / available, 1.0) : 1;
}

/// A rough time on another number of slots and another node: the idle part stays, and the rest is shared out.
double seconds_on(const Prediction& prediction, double slots, const Node& node) {
  const double busy = busy_share(prediction);
  return prediction.seconds.median *
         (1 - busy + (busy * slots_of(prediction.layout) / slots / node.cpu_speed.value_or(1)));
}

/// A rough cost of a prediction's slots on whole nodes of a type, from their memory and cores alone.
double rough_cost(const Prediction& prediction, const Node& node, const Cluster& cluster) {
  const Layout& layout = prediction.layout;
  const double cores = std::floor(node.cores.value_or(1));
  const double gib = node.memory.value_or(0_B).real() / (1_GiB).real();
  const bool own_size = billing_of(cluster).sold == Sold::workers;
  const double by_memory =
      own_size ? cores : gib * (1_GiB).real() / std::max(layout.granted, 1_MiB).real() * layout.cores;
  const double on_node = std::max(std::floor(std::min(cores, by_memory) * layout.slots / layout.cores), 0.5);
  const int beside = nodes_beside_workers(cluster);
  const double driver = beside == 0 ? 1 : 0;
  const double nodes = std::ceil((slots_of(layout) + driver) / on_node);
  return (nodes + beside) * node.price_per_hour.value_or(cores + (gib / kGibPerUnit)) *
         seconds_on(prediction, (nodes * on_node) - driver, node);
}

}  // namespace

ShapeSearch::ShapeSearch(const input::Input& input, const Goal& goal, SimulationOptions options,
                         const Prediction& today, ReportProgress progress)
    : input_{input},
      goal_{goal},
      today_{today},
      progress_{std::move(progress)},
      space_{input, goal, options.scale, today} {
  constexpr int kUsualTrials = 9;
  if (options.trials == 0) options.trials = today.trials > 0 ? today.trials : kUsualTrials;
  if (goal.growth > 0) cases_.emplace_back(&input, options.scale * (1 + goal.growth));
  cases_.emplace_back(&input, options.scale);
  all_ = with_limit_on_time({std::move(options)}, today);
}

void ShapeSearch::add_run(const input::Input& run) {
  cases_.emplace(cases_.end() - 1, &run, all_.options.scale);
  confirmed_.clear();
}

Prediction ShapeSearch::predict(const input::Input& run, const Shape& shape, const Trials& trials, double scale) const {
  SimulationOptions options = trials.options;
  options.scale = scale;
  return &run == &input_ && trials.stand_in != nullptr ? trials.stand_in->predict(shape, options)
                                                       : try_simulate(run.workload, shape, options);
}

double ShapeSearch::allowance(const Trials& trials) const {
  return std::clamp(kTrialsOfDescent * trials.work, kLeastWorkOfDescent, kMostWorkOfDescent) *
         (goal_.growth > 0 ? std::min(2 + goal_.growth, 4.0) : 1);
}

ShapeSearch::Trials ShapeSearch::with_limit_on_time(Trials trials, Prediction today) const {
  // A run that fails stops early, and says little of what a whole one takes.
  trials.work = results::finishes(today) ? work_of_one_trial(today)
                                         : 1 + estimated_work(input_.workload, input_.shape, trials.options.scale);
  if (goal_.deadline) return trials;
  if (!results::finishes(today_)) {
    // A job that fails today is timed on today's slots, each in a large executor of its own.
    constexpr int kMostExecutors = 1000;
    Sizing ample = with_slots_each(today_.layout, 1);
    ample.heap = std::max(today_.layout.heap, 31_GiB);
    if (ample.executors > kMostExecutors) ample.executors = kMostExecutors;
    Shape shape = Relocation{&kAnyNode, sizing_overrides(input_.shape, ample)}.applied_to(input_.shape);
    shape.cluster.max_allocation.reset();
    Needs needs = needs_;
    for (int tries = 0; tries == 0 || (tries < kMostRaisesOfNeeds && space_.raise(needs, today)); ++tries) {
      today = try_simulate(input_.workload, with_overrides(shape, space_.settings_for(needs, shape)), trials.options);
    }
  }
  const double factor = 1 + goal_.max_slowdown.value_or(kDefaultMaxSlowdown);
  trials.most_seconds = all_.most_seconds;
  if (results::finishes(today) && today.seconds.median > 0)
    trials.most_seconds = {.median = today.seconds.median * factor, .high = today.seconds.high * factor};
  return trials;
}

Candidate ShapeSearch::judge(const Relocation& asked, const Trials& trials, Needs* needs, int raises) const {
  Candidate candidate{.asked = asked, .to = asked, .standing = {Grade::meets}};
  if (needs != nullptr) candidate.to = asked.with(space_.settings_for(*needs, asked.applied_to(input_.shape)));
  for (const auto& [run, scale] : cases_) {
    const bool known = candidate.to == Relocation{} && &trials == &all_ && cases_.back() == std::pair{run, scale};
    Prediction& prediction = candidate.prediction;
    prediction = known ? today_ : predict(*run, candidate.to.applied_to(run->shape), trials, scale);
    candidate.work += work_of(prediction);
    if (needs != nullptr && raises < kMostRaisesOfNeeds && space_.raise(*needs, prediction)) {
      Candidate again = judge(asked, trials, needs, raises + 1);
      again.work += candidate.work;
      return again;
    }
    candidate.standing = std::max(candidate.standing, standing_of(prediction, goal_));
    if (goal_.deadline) candidate.lateness = std::max(candidate.lateness, prediction.seconds.high / *goal_.deadline);
    if (prediction.verdict == Verdict::inconclusive) candidate.no_verdict = prediction.reason;
  }
  // Ten times the speed is worth 0.7% of the cost.
  constexpr double kSpeedExponent = 0.003;
  const Ranged<double>& seconds = candidate.prediction.seconds;
  candidate.score =
      cost_of(candidate) * std::pow(seconds.median, kSpeedExponent) * (1 + space_.price_of_change(candidate));
  if (const auto& most = trials.most_seconds) {
    // The top of the range counts too, so that a shape on the brink of spilling does not pass.
    candidate.lateness = std::max(seconds.median / most->median, seconds.high / most->high);
    if (candidate.lateness > 1) candidate.standing = std::max(candidate.standing, Standing{Grade::too_slow});
  }
  if (candidate.standing.grade == Grade::too_slow) candidate.score *= candidate.lateness;
  return candidate;
}

bool ShapeSearch::acceptable(const Candidate& candidate) const {
  const Grade grade = candidate.standing.grade;
  if (goal_.margin && (grade == Grade::thin_margin || least_spare_share(candidate.prediction) < *goal_.margin))
    return false;
  // The default limit on time gives way to a cure, and to a limit on nodes.
  const bool must_change = !is_safe(today_.verdict) || goal_.node_limit(candidate.to.node);
  const bool may_be_late = !results::finishes(today_) || (must_change && !goal_.max_slowdown);
  return grade <= (may_be_late ? Grade::too_slow : Grade::thin_margin);
}

/// A change that trades time for cost is only worth what is left once more executors have made up the time.
std::optional<results::Overrides> ShapeSearch::executors_for_time(const Candidate& late, const Candidate* best) const {
  if (late.lateness <= 1 || late.standing.grade >= Grade::unsafe) return std::nullopt;
  const double busy = busy_share(late.prediction);
  const double left_for_tasks = (1 / late.lateness) - (1 - busy);
  if (left_for_tasks <= 0) return std::nullopt;
  const double factor = busy / left_for_tasks;
  const bool has_rival = best != nullptr && best->standing.grade <= Grade::thin_margin;
  if (has_rival && cost_of(late) * factor / late.lateness >= cost_of(*best)) return std::nullopt;
  const double executors = std::min(std::ceil(late.prediction.layout.executors_granted * factor), kMaxExecutors - 1.0);
  return sizing_overrides(late.asked.applied_to(input_.shape), {.executors = static_cast<int>(executors)});
}

std::vector<Relocation> ShapeSearch::on_each_node(const results::Overrides& conf) const {
  std::multimap<double, Relocation> by_price;
  const auto consider = [&](const Relocation& to) {
    const Shape shape = to.applied_to(input_.shape);
    const Layout layout = compute_layout(shape);
    const Cluster cluster = effective_cluster(shape);
    const auto limit = goal_.node_limit(to.node);
    if (limit && nodes_held(layout, cluster, layout.executors_granted) > limit) return;
    if (to.node != nullptr && layout.cannot_start) return;
    // Slots beyond a node's cores only take turns.
    const double crowding =
        layout.executors_per_node.value_or(1) * layout.cores / cluster.node.cores.value_or(HUGE_VAL);
    const double speed = cluster.node.cpu_speed.value_or(1) / std::max(crowding, 1.0);
    by_price.emplace(hourly_cost(layout, cluster) / slots_of(layout) / speed, to);
  };
  if (goal_.node_types.empty()) consider({nullptr, conf});
  for (const auto& type : goal_.node_types) consider({&type, conf});
  std::vector<Relocation> ranked;
  for (auto& [price, to] : by_price) ranked.push_back(std::move(to));
  return ranked;
}

Candidate ShapeSearch::as_given(const Relocation& to, bool more_executors) const {
  Candidate candidate = judge(to, all_, nullptr);
  for (int tries = 0; tries < 2 && more_executors && space_.may_grow(); ++tries) {
    const auto more = executors_for_time(candidate, nullptr);
    const auto is_here = [&](const Relocation& place) { return place.node == to.node; };
    if (!more || std::ranges::none_of(on_each_node(to.with(*more).conf), is_here)) break;
    candidate = judge(to.with(*more), all_, nullptr);
  }
  return candidate;
}

const Candidate* ShapeSearch::descend(Search& search, const Relocation& start, bool only_sizes, double work,
                                      std::size_t shapes) {
  // Spill is not monotonic in memory or partitions, so a walk looks past one bad step.
  constexpr int kPatience = 2;
  constexpr double kRealGain = 0.002;
  const double most = search.work + work;
  const Candidate unfit{.asked = start, .score = HUGE_VAL};
  const Candidate* best = search.walk(unfit, {{}}, 0);
  for (bool gained = true; gained;) {
    const Candidate& before = best != nullptr ? *best : unfit;
    for (const Move& move : space_.moves(before, only_sizes)) {
      if (work_ + search.work >= all_.options.max_work || (search.work >= most && search.tried.size() >= shapes)) {
        cut_short_ = true;
        return best;
      }
      const Candidate& from = best != nullptr ? *best : unfit;
      const Candidate* next =
          search.walk(from, move({input_.workload, from.asked.applied_to(input_.shape)}), kPatience);
      if (next == nullptr || !is_better(*next, from)) continue;
      best = next;
      if (best->standing.grade != before.standing.grade) break;  // other moves apply now
    }
    gained = best != nullptr && (best->standing.grade != before.standing.grade ||
                                 best->standing.shortfall <= before.standing.shortfall - kRealGain ||
                                 best->score < before.score * (1 - kRealGain));
  }
  return best;
}

/// Regroups a candidate's slots into the executors that a node of the type holds best.
Relocation ShapeSearch::start_on(const scenario::NodeType& type, const Candidate& from) const {
  const Relocation moved{&type, from.asked.conf};
  const MoveStart start{input_.workload, moved.applied_to(input_.shape)};
  const Cluster cluster = effective_cluster(start.shape);
  if (billing_of(cluster).sold == Sold::workers) {
    const double count = std::ceil(slots_of(from.prediction.layout) / start.layout.slots);
    return moved.with(sizing_overrides(start.shape, {.executors = static_cast<int>(count)}));
  }
  std::multimap<double, Relocation> by_cost{{HUGE_VAL, moved}};
  for (int slots = 1; slots <= kMostCoresOnNode && !goal_.keeps({"spark.executor.cores"}); ++slots) {
    const Relocation to = moved.with(regrouped(start, slots));
    const Shape shape = to.applied_to(input_.shape);
    const Layout layout = compute_layout(with_overrides(shape, space_.settings_for(needs_, shape)));
    if (layout.cannot_start || layout.cores > type.node.cores) break;
    const double held = executors_on_same_nodes(layout, layout.executors_granted) * static_cast<double>(slots);
    const double usable =
        std::floor(type.node.cores.value_or(1) / layout.cores) / layout.executors_per_node.value_or(1);
    const double cost = hourly_cost(layout, cluster) * seconds_on(from.prediction, held * std::min(usable, 1.0), {});
    by_cost.emplace(cost * (1 + space_.price_of_change({.to = to, .prediction = {.layout = layout}})), to);
  }
  return by_cost.begin()->second;
}

/// Each type starts from the shape that suits it best among those tried on no node in particular. So what is found on
/// one type does not depend on which others are listed.
void ShapeSearch::choose_node(Search& search, double work) {
  constexpr std::size_t kMostTypes = 6;
  constexpr double kErrorOfRoughCost = 1.1;
  const Cluster cluster = effective_cluster(input_.shape);
  const Grade best_grade = std::ranges::min_element(search.tried, is_better)->standing.grade;
  std::multimap<double, std::pair<const scenario::NodeType*, const Candidate*>> by_cost;
  for (const auto& type : goal_.node_types) {
    const auto rank = [&](const Candidate& each) {
      return std::pair{each.standing.grade != best_grade,
                       rough_cost(each.prediction, type.node, cluster) * (1 + space_.price_of_change(each))};
    };
    const Candidate& suited = *std::ranges::min_element(search.tried, {}, rank);
    by_cost.insert({rank(suited).second / 3600, {&type, &suited}});
  }
  const Candidate* best = nullptr;
  std::size_t types = 0;
  for (const auto& [cost, start] : by_cost) {
    const bool settled = best != nullptr && best->standing.grade <= std::max(best_grade, Grade::thin_margin);
    if (types >= kMostTypes * (settled ? 1 : 4) || (settled && cost > cost_of(*best) * kErrorOfRoughCost)) break;
    ++types;
    const Candidate* found = descend(search, start_on(*start.first, *start.second), /*only_sizes=*/true, work);
    if (found != nullptr && (best == nullptr || is_better(*found, *best))) best = found;
  }
  if (best != nullptr) descend(search, best->asked, /*only_sizes=*/false, work);
}

void ShapeSearch::explore(const Trials& trials, const Relocation& start) {
  Search search;
  search.fit = [&](const Relocation& asked) { return space_.fit(asked, needs_); };
  search.mend = [&](const Candidate& late, const Candidate& best) { return executors_for_time(late, &best); };
  search.judge = [&](const Relocation& asked) {
    progress_(fmt::format("Searching: {} shapes tried", shapes_tried_++));
    Needs needs = needs_;
    Candidate candidate = judge(asked, trials, &needs);
    // What the first shape needs, all will; a later one may need more by its own fault.
    if (shapes_tried_ == 1 && results::finishes(candidate.prediction)) needs_ = needs;
    candidate.prediction.stages = std::vector<StagePrediction>{};
    return candidate;
  };
  cut_short_ = false;
  descend(search, start, /*only_sizes=*/false, allowance(trials), &trials == &screening_ ? kLeastShapes : 0);
  if (start.node == &kAnyNode && !search.tried.empty()) choose_node(search, allowance(trials) / 4);
  work_ += search.work;
  ranked_.assign(search.tried.begin(), search.tried.end());
  std::erase_if(ranked_, [](const Candidate& each) { return each.to.node == &kAnyNode; });
  std::ranges::stable_sort(ranked_, is_better);
}

/// The best of many was partly lucky, so it also has to hold on a seed that played no part in the choice, and on all
/// data between today's and the goal's.
const Candidate& ShapeSearch::confirm(Candidate candidate, bool on_fresh_seed) {
  progress_("Confirming the best shapes");
  work_ += candidate.work;
  const Shape shape = candidate.to.applied_to(input_.shape);
  const double grown = all_.options.scale * (1 + goal_.growth);
  const auto holds_in = [&](const Prediction& prediction) {
    const Standing standing = standing_of(prediction, goal_);
    if (standing.grade > Grade::thin_margin) candidate.standing = standing;
    return standing.grade <= Grade::thin_margin;
  };
  // Screening had other draws already, and a large job averages out, so that gets few trials of a third seed or none.
  const double affordable =
      std::min<double>(kWorkOfExtra / work_of_one_trial(candidate.prediction), all_.options.trials);
  if (on_fresh_seed && affordable >= 1 && candidate.standing.grade <= Grade::too_slow)
    holds_in(predict(input_, shape, {with_seed(all_.options, kRecheckSeed, static_cast<int>(affordable))}, grown));
  if (goal_.growth > 0 && candidate.standing.grade <= Grade::too_slow) {
    const auto [seen, has_gaps] = scan_growth(input_.workload, shape, all_.options, candidate.prediction, grown,
                                              std::max(allowance(all_) / 2, candidate.work));
    scanned_coarsely_ = scanned_coarsely_ || has_gaps;
    const auto broken = std::ranges::find_if_not(seen, [&](const auto& each) { return holds_in(each.second); });
    if (broken != seen.end()) cases_.emplace(cases_.end() - 1, &input_, broken->first);
  }
  return confirmed_.emplace_back(std::move(candidate));
}

std::optional<Candidate> ShapeSearch::cheapest() {
  constexpr int kMostRounds = 4;
  if (const auto unchanged = on_each_node({}); !unchanged.empty()) confirm(as_given(unchanged.front()), false);
  const int few = static_cast<int>(std::clamp(kScreeningWorkOfShape / all_.work, 1.0, kMostScreeningTrials)) | 1;
  const StandIn& stand_in = stand_in_.emplace(input_.workload, input_.shape, today_, all_.options);
  const auto on_stand_in = [&](const SimulationOptions& options) {
    return with_limit_on_time({options, {}, &stand_in},
                              results::finishes(today_) ? stand_in.predict(input_.shape, options) : today_);
  };
  screening_ = on_stand_in(with_seed(all_.options, kScreeningSeed, std::min(few, all_.options.trials)));
  // All trials of a very large job are dear, so a shape first has to pass them on a part of it.
  const Trials thorough = stand_in.is_part() ? on_stand_in(all_.options) : all_;
  explore(screening_, {goal_.node_types.empty() ? nullptr : &kAnyNode});
  for (int round = 1; !ranked_.empty(); ++round) {
    const Grade promised = ranked_.front().standing.grade;
    const std::size_t known_cases = cases_.size();
    bool holds = false;
    // Leaders tend to share a fault, so later finalists come from further down the ranking.
    for (std::size_t rank = 0; !holds && rank < std::min<std::size_t>(ranked_.size(), 8); rank = (2 * rank) + 1) {
      if (ranked_[rank].standing.grade != promised || cases_.size() > known_cases) break;
      Needs needs = needs_;
      if (stand_in.is_part() && judge(ranked_[rank].asked, thorough, &needs).standing.grade > promised) continue;
      holds = confirm(judge(ranked_[rank].asked, all_, &needs), true).standing.grade <= promised;
    }
    if (holds || promised > Grade::too_slow || round == kMostRounds) break;
    // Few trials miss the ends of wide bounds, so a search that they led astray goes on with all.
    explore(thorough, Relocation{ranked_.front().asked});
  }
  return confirmed_.empty() ? std::nullopt : std::optional{*std::ranges::min_element(confirmed_, is_better)};
}

std::vector<Candidate> ShapeSearch::alternatives(const Candidate& best) {
  constexpr double kNotablyFaster = 0.7;
  constexpr double kNotablyCheaper = 0.98;
  std::vector<Candidate> rows;
  if (best.standing.grade != Grade::meets || best.work > allowance(all_) / 2) return rows;
  Trials fewer = all_;
  const double affordable = std::max(kWorkOfExtra / work_of_one_trial(best.prediction), kLeastTrialsShown);
  fewer.options.trials = std::min(static_cast<int>(affordable) | 1, all_.options.trials);
  const auto confirmed = [&](const Relocation& asked) {
    Needs needs = needs_;
    return confirm(judge(asked, fewer, &needs), false);
  };
  const Shape shape = best.to.applied_to(input_.shape);
  double last_seconds = best.prediction.seconds.median;
  for (const int factor : {2, 4, 8}) {
    const Layout& layout = best.prediction.layout;
    if (!space_.may_grow() || layout.executors_granted >= kMaxExecutors / factor) break;
    const Relocation more = best.asked.with(sizing_overrides(shape, {.executors = layout.executors_granted * factor}));
    const auto limit = goal_.node_limit(more.node);
    if (limit && nodes_held(layout, effective_cluster(shape), layout.executors_granted * factor) > limit) break;
    if (predict(input_, best.to.with(more.conf).applied_to(input_.shape), screening_, all_.options.scale)
            .seconds.median > last_seconds * kNotablyFaster)
      continue;
    Candidate row = confirmed(more);
    if (row.standing.grade != Grade::meets || row.prediction.seconds.median > last_seconds * kNotablyFaster) break;
    if (cost_of(row) <= cost_of(rows.empty() ? best : rows.back())) continue;
    last_seconds = rows.emplace_back(std::move(row)).prediction.seconds.median;
  }
  const auto is_worth_a_row = [&](const Candidate& each) {
    return each.standing.grade == Grade::too_slow && cost_of(each) < cost_of(best) * kNotablyCheaper;
  };
  const auto slower = std::ranges::min_element(
      ranked_, {}, [&](const Candidate& each) { return std::pair{!is_worth_a_row(each), cost_of(each)}; });
  if (slower == ranked_.end() || !is_worth_a_row(*slower)) return rows;
  if (Candidate row = confirmed(slower->asked); is_worth_a_row(row)) rows.push_back(std::move(row));
  return rows;
}

std::string ShapeSearch::why_nothing_is_offered(const std::optional<Candidate>& closest) const {
  const Grade grade = closest ? closest->standing.grade : Grade::unknown;
  if (grade == Grade::too_slow) {
    return fmt::format("every shape that would do is more than {:g}% slower than today; --max-slowdown allows that",
                       goal_.max_slowdown.value_or(kDefaultMaxSlowdown) * 100);
  }
  std::string reason = grade == Grade::unknown ? "no shape that was tried can start and has a verdict"
                                               : "no shape that was tried is safe";
  if (grade == Grade::thin_margin)
    reason = fmt::format("no safe shape leaves {:g}% of every limit free", goal_.wanted_margin() * 100);
  if (grade == Grade::over_budget)
    reason = goal_.deadline ? "no safe shape meets the deadline" : "no safe shape meets the spill budget";
  if (grade == Grade::over_budget && goal_.deadline && goal_.max_spill) reason += " and the spill budget";
  if (goal_.growth > 0) reason += fmt::format(" with {:g}% more data", goal_.growth * 100);
  if (!goal_.keep.empty()) reason += ", given the settings that are kept";
  const auto unjudged =
      std::ranges::find_if(confirmed_, [](const Candidate& each) { return !each.no_verdict.empty(); });
  return unjudged == confirmed_.end() ? reason : reason + ". " + unjudged->no_verdict;
}

std::vector<std::string> ShapeSearch::notes_on_search(const Candidate& best) const {
  std::vector<std::string> notes;
  const auto leaner = std::ranges::find_if(ranked_, [&](const Candidate& each) {
    return !each.no_verdict.empty() && each.prediction.layout.task_max < best.prediction.layout.task_max;
  });
  if (leaner != ranked_.end()) {
    notes.push_back("Each task keeps its memory, because a shape with less has no verdict. " + leaner->no_verdict);
  }
  if (cut_short_) {
    notes.emplace_back("The search stopped at its limit on work, and this is its best so far; --keep narrows it.");
  }
  if (scanned_coarsely_) {
    notes.emplace_back(
        "Sizes between today's data and the grown data were tried more than 1% apart; `headroom --max-scale` with "
        "these settings looks closer.");
  }
  return notes;
}

}  // namespace spillway::planning
