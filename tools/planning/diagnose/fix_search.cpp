#include "tools/planning/diagnose/fix_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/workload/apply_residuals.h"
#include "tools/planning/diagnose/remedies.h"
#include "tools/planning/evaluate.h"

namespace spillway::planning {
namespace {

Problem problem_of(const Prediction& prediction) {
  return prediction.failure ? std::optional{prediction.failure->kind} : std::nullopt;
}

SimulationOptions with_trials(int trials, SimulationOptions options) {
  options.trials = trials;
  return options;
}

class FixFinder {
 public:
  FixFinder(const Workload& workload, const Shape& shape, const Prediction& before, const SimulationOptions& options)
      : start_{workload, shape}, upper_{at_upper_bounds(workload)}, before_{before}, options_{options} {}

  /// A remedy can uncover another failure, as a higher result limit does of the driver's heap. That is fixed in turn,
  /// and then each change is brought down as far as the other allows.
  [[nodiscard]] std::optional<results::ShapeResult> fix_by(const Move& first) const {
    Search search{{.judge = [&](const Relocation& to) { return judge(to); }}};
    // The least change that works beside those of `other`, or else the strongest with which the job starts.
    const auto least_change = [&](const Move& remedy, const Relocation& other) {
      return search.walk({.asked = other, .standing = {Standing::Grade::unsafe}}, remedy.steps(start_), 0);
    };
    const auto works = [](const Candidate* found) {
      return found != nullptr && found->standing.grade == Standing::Grade::meets;
    };
    const Candidate* alone = least_change(first, {});
    if (alone == nullptr) return std::nullopt;
    if (works(alone)) return {{std::string{first.name}, alone->to.conf, alone->prediction}};
    const Problem uncovered = problem_of(alone->prediction);
    if (!uncovered || uncovered == problem_of(before_)) return std::nullopt;
    for (const Move& second : remedies_for(uncovered)) {
      const Candidate* both = second.name == first.name ? nullptr : least_change(second, alone->to);
      if (!works(both)) continue;
      for (const Move* again : {&first, &second}) {
        if (const Candidate* less = least_change(*again, both->to); works(less)) both = less;
      }
      return {{fmt::format("{} and {}", first.name, second.name), both->to.conf, both->prediction}};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<results::ShapeResult> tried_in_vain(const Move& guess) const {
    const Steps steps = guess.steps(start_);
    if (steps.empty()) return std::nullopt;
    // What someone would try first is the third step: about twice a size, or 8 times the partitions.
    const results::Overrides& change = steps[std::min<std::size_t>(2, steps.size() - 1)];
    Prediction after = try_simulate(start_.workload, with_overrides(start_.shape, change), options_);
    if (!results::has_figures(after) || problem_of(after) != problem_of(before_)) return std::nullopt;
    if (before_.failure && after.failure && after.failure->probability < before_.failure->probability / 2)
      return std::nullopt;
    if (!before_.failure && after.spill.memory.median < before_.spill.memory.median / 2) return std::nullopt;
    return results::ShapeResult{std::string{guess.name}, change, std::move(after)};
  }

  /// The memory of the driver and of enough whole executors for as many tasks at once as before.
  [[nodiscard]] std::pair<double, std::size_t> rank(const results::ShapeResult& change) const {
    const Layout& layout = change.prediction.layout;
    const double slots = static_cast<double>(std::max(before_.layout.executors_granted, 1)) * before_.layout.slots;
    const double total = (std::ceil(slots / layout.slots) * layout.container.real()) + layout.driver_container.real();
    return {total, change.conf.size()};
  }

 private:
  /// Spill counts as fixed when a twentieth of it is left.
  [[nodiscard]] bool fixed(const Prediction& after) const {
    return is_safe(after.verdict) && (before_.failure || after.spill.memory.median <= before_.spill.memory.median / 20);
  }

  /// The first replay that still shows the problem, else the one of the workload as it is.
  [[nodiscard]] Prediction replay(const Shape& shape) const {
    Prediction quick = try_simulate(upper_, shape, with_trials(1, options_));
    if (!is_safe(quick.verdict)) return quick;
    if (!before_.failure) quick = try_simulate(start_.workload, shape, with_trials(1, options_));
    if (!fixed(quick)) return quick;
    if (upper_ != start_.workload) {
      if (Prediction worst = try_simulate(upper_, shape, options_); !is_safe(worst.verdict)) return worst;
    }
    return try_simulate(start_.workload, shape, options_);
  }

  [[nodiscard]] Candidate judge(const Relocation& to) const {
    using enum Standing::Grade;
    Candidate candidate{to, to, replay(to.applied_to(start_.shape))};
    if (results::has_figures(candidate.prediction))
      candidate.standing.grade = fixed(candidate.prediction) ? meets : unsafe;
    return candidate;
  }

  MoveStart start_;
  Workload upper_;
  const Prediction& before_;
  const SimulationOptions& options_;
};

}  // namespace

FixSearch search_fixes(const Workload& workload, const Shape& shape, const Prediction& before,
                       const SimulationOptions& options, const ReportProgress& progress) {
  const FixFinder finder{workload, shape, before, options};
  const std::vector<Move> remedies = remedies_for(problem_of(before));
  std::vector<std::optional<results::ShapeResult>> fixes(remedies.size());
  for_each_index(options, remedies.size(), [&](std::size_t index) {
    if (progress) progress(fmt::format("Trying {}", remedies[index].name));
    fixes[index] = finder.fix_by(remedies[index]);
  });

  FixSearch search;
  for (auto& fix : fixes) {
    if (fix && std::ranges::count(search.fixes, fix->conf, &results::ShapeResult::conf) == 0) {
      search.fixes.push_back(std::move(*fix));
    }
  }
  // A change that contains another fix adds nothing to it.
  const std::vector<results::ShapeResult> all = search.fixes;
  std::erase_if(search.fixes, [&](const results::ShapeResult& fix) {
    return std::ranges::any_of(all, [&](const results::ShapeResult& other) {
      return other.conf.size() < fix.conf.size() && std::ranges::includes(fix.conf, other.conf);
    });
  });
  std::ranges::stable_sort(search.fixes, {}, [&](const results::ShapeResult& fix) { return finder.rank(fix); });

  for (const Move& guess : usual_guesses(problem_of(before))) {
    const auto uses_it = [&](const results::ShapeResult& fix) { return fix.name.starts_with(guess.name); };
    if (std::ranges::any_of(search.fixes, uses_it)) continue;
    if (auto tried = finder.tried_in_vain(guess)) search.in_vain.push_back(std::move(*tried));
  }
  return search;
}

std::optional<Bytes> smaller_heap_that_fits(const Workload& workload, const Shape& shape,
                                            const SimulationOptions& options) {
  const Workload upper = at_upper_bounds(workload);
  std::optional<Bytes> smallest;
  for (const results::Overrides& change : remedy_named("less heap").steps({workload, shape})) {
    const Prediction after = try_simulate(upper, with_overrides(shape, change), with_trials(3, options));
    const auto evicts = [](const CachePrediction& cache) { return cache.evicted > 0_B || cache.resident_fraction < 1; };
    if (after.verdict != Verdict::fits || std::ranges::any_of(after.caches, evicts)) break;
    smallest = after.layout.heap;
  }
  return smallest;
}

}  // namespace spillway::planning
