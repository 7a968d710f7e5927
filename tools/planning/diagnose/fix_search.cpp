#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/workload/residuals.h"
#include "tools/planning/diagnose/fixes.h"

namespace spillway::planning {
namespace {

Problem problem_of(const Prediction& prediction) {
  return prediction.failure ? std::optional{prediction.failure->kind} : std::nullopt;
}

/// The least change along `first` that works. A remedy can uncover another failure, as a higher result limit does of
/// the driver's heap. That is fixed in turn, and then each change is brought down as far as the other allows.
std::optional<results::ShapeResult> fix_by(const Remedy& first, const std::vector<Remedy>& remedies, Problem problem,
                                           Search search) {
  // The least change that works beside those of `other`, or else the strongest with which the job starts.
  const auto least_change = [&](const Remedy& remedy, const Relocation& other) {
    return search.walk({.asked = other, .standing = {Standing::Grade::unsafe}}, remedy.steps, 0);
  };
  const auto works = [](const Candidate* found) {
    return found != nullptr && found->standing.grade == Standing::Grade::meets;
  };
  const Candidate* alone = first.acts_on.contains(problem) ? least_change(first, {}) : nullptr;
  if (works(alone)) return {{std::string{first.name}, alone->to.conf, alone->prediction}};
  const Problem uncovered = alone != nullptr ? problem_of(alone->prediction) : problem;
  if (!uncovered || uncovered == problem) return std::nullopt;
  for (const Remedy& second : remedies) {
    const Candidate* both =
        &second != &first && second.acts_on.contains(uncovered) ? least_change(second, alone->to) : nullptr;
    if (!works(both)) continue;
    for (const Remedy* again : {&first, &second}) {
      if (const Candidate* less = least_change(*again, both->to); works(less)) both = less;
    }
    return {{fmt::format("{} and {}", first.name, second.name), both->to.conf, both->prediction}};
  }
  return std::nullopt;
}

}  // namespace

std::vector<results::ShapeResult> search_fixes(const MoveStart& from, const Prediction& before,
                                               const SimulationOptions& options, const ReportProgress& progress) {
  const Workload upper = at_upper_bounds(from.workload);
  const auto judge = [&](const Relocation& to) {
    Candidate tried{to, to};
    // Spill counts as fixed when a twentieth of it is left.
    const auto holds = [&](const Workload& workload, int trials, bool spill_counts) {
      tried.prediction = try_simulate(workload, to.applied_to(from.shape), with_trials(trials, options));
      return is_safe(tried.prediction.verdict) &&
             (!spill_counts || tried.prediction.spill.memory.median <= before.spill.memory.median / 20);
    };
    // Single trials weed out most changes.
    const bool fixed = holds(upper, 1, false) && (before.failure || holds(from.workload, 1, true)) &&
                       (upper == from.workload || holds(upper, options.trials, false)) &&
                       holds(from.workload, options.trials, !before.failure);
    if (results::has_figures(tried.prediction))
      tried.standing.grade = fixed ? Standing::Grade::meets : Standing::Grade::unsafe;
    return tried;
  };
  const std::vector<Remedy> remedies = remedies_of(from);
  std::vector<std::optional<results::ShapeResult>> found(remedies.size());
  for_each_index(options, remedies.size(), [&](std::size_t index) {
    if (remedies[index].acts_on.contains(problem_of(before))) progress(fmt::format("Trying {}", remedies[index].name));
    found[index] = fix_by(remedies[index], remedies, problem_of(before), Search{judge});
  });

  std::vector<results::ShapeResult> fixes;
  for (const auto& fix : found) {
    if (!fix || std::ranges::count(fixes, fix->conf, &results::ShapeResult::conf) > 0) continue;
    // A change that contains another fix adds nothing to it.
    const auto is_part = [&whole = fix->conf](const auto& other) {
      return other && other->conf != whole && std::ranges::includes(whole, other->conf);
    };
    if (std::ranges::none_of(found, is_part)) fixes.push_back(*fix);
  }
  // By the memory of the driver and of enough whole executors for as many tasks at once as before.
  const double slots = static_cast<double>(std::max(before.layout.executors_granted, 1)) * before.layout.slots;
  std::ranges::stable_sort(fixes, {}, [&](const results::ShapeResult& fix) {
    const Layout& layout = fix.prediction.layout;
    return std::pair{(std::ceil(slots / layout.slots) * layout.container.real()) + layout.driver_container.real(),
                     fix.conf.size()};
  });
  return fixes;
}

std::vector<results::ShapeResult> guesses_in_vain(const MoveStart& from, const Prediction& before,
                                                  const std::vector<results::ShapeResult>& fixes,
                                                  const SimulationOptions& options) {
  using enum FailureKind;
  const Problem problem = problem_of(before);
  if (problem == cannot_start) return {};
  const bool of_driver = problem == driver_oom || problem == result_too_large || problem == broadcast_too_large;
  std::vector<std::string> guesses{"more partitions", "more heap"};
  if (problem) guesses = {"more heap", "more partitions", of_driver ? "more driver heap" : "more overhead"};
  if (problem == heap_oom) guesses.emplace_back("a larger pool");

  std::vector<results::ShapeResult> in_vain;
  for (const std::string& guess : guesses) {
    const Steps steps = steps_of(guess, from);
    if (steps.empty() || std::ranges::any_of(fixes, [&](const auto& fix) { return fix.name.starts_with(guess); }))
      continue;
    // What someone would try first is the third step: about twice a size, or 8 times the partitions.
    const results::Overrides& change = steps[std::min<std::size_t>(2, steps.size() - 1)];
    Prediction after = try_simulate(from.workload, with_overrides(from.shape, change), options);
    if (!results::has_figures(after) || problem_of(after) != problem) continue;
    const bool halves = before.failure && after.failure ? after.failure->probability < before.failure->probability / 2
                                                        : after.spill.memory.median < before.spill.memory.median / 2;
    if (!halves) in_vain.push_back({guess, change, std::move(after)});
  }
  return in_vain;
}

}  // namespace spillway::planning
