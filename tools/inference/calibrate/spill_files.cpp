#include <algorithm>
#include <cmath>

#include "tools/inference/calibrate/calibrate.h"
#include "tools/inference/constants.h"
#include "tools/inference/solve/size_fit.h"

namespace spillway::inference {

// Disk over memory spill, in the run against in the replay, is a measurement of the factor by which the stage's files
// are off. It is weighed against the range that they were given.
void calibrate_spill_files(const Observations& observations, const std::vector<TrialResult>& trials,
                           Workload& workload) {
  for (StageIndex index = 0; index < workload.stages.size(); ++index) {
    const LoggedStage& logged = observations.stages[index].logged;
    Stage& stage = workload.stages[index];
    const double memory = logged.total(&eventlog::TaskMetrics::memory_spilled);
    const double disk = logged.total(&eventlog::TaskMetrics::disk_spilled);
    if (!logged.complete() || memory <= 0 || disk <= 0) continue;
    double replayed_memory = 0;
    double replayed_disk = 0;
    for (const TrialResult& trial : trials) {
      replayed_memory += trial.stages[index].memory_spilled.real() / static_cast<double>(trials.size());
      replayed_disk += trial.stages[index].disk_spilled.real() / static_cast<double>(trials.size());
    }
    if (replayed_memory <= 0 || replayed_disk <= 0) {
      if (stage.residuals.contains(Resource::pool))
        stage.residuals[Resource::spill_files] = to_digits(std::min(disk / memory, 1.0) / kDefaultCompression, 3);
      continue;
    }
    // Memory spill counts whole pages and arrays, so little of it says little of its rows. Where the replay spills
    // another amount it may spill other operators, and one that another forces out writes only some of its rows.
    const bool several =
        std::ranges::count_if(stage.operators, [](const auto& op) { return traits_of(op).blocks; }) > 1;
    const double noise = (observations.layout.page.real() / memory) + (several ? assumed::kSeveralSpillersError : 0) +
                         (std::abs(std::log(replayed_memory / memory)) * assumed::kErrorPerSpillMiss);
    const double weight = 1 / (1 + std::pow(noise / assumed::kSpillFileError, 2));
    const double factor = std::pow(disk / memory / (replayed_disk / replayed_memory), weight);
    const double spread = 1 + assumed::kLeastSpillFileError + (noise * std::sqrt(weight));
    stage.residuals[Resource::spill_files] = {to_digits(factor / spread, 3), to_digits(factor * spread, 3)};
  }
}

}  // namespace spillway::inference
