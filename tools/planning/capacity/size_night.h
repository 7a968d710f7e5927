#pragma once

#include <span>

#include "model/cluster/simulate.h"
#include "tools/planning/parallel.h"
#include "tools/results/capacity.h"

namespace spillway::planning {

inline constexpr int kMostNodes = 100'000;

/// Plays one night's submissions on clusters of one type of node, and keeps what it has played.
class NightSizer {
 public:
  /// `jobs` and `submissions` go row by row. `options.trials` must be set.
  NightSizer(std::span<const results::ScheduledJob> jobs, std::span<const Submission> submissions,
             SharedCluster cluster, const SimulationOptions& options, const ReportProgress& progress);

  /// The night on a cluster that grows until nobody waits for room.
  [[nodiscard]] results::SizedNight with_room() const;

  /// Fills in the night, the sizes and `enough`, and which jobs can never be on time. Without `nodes`, it looks for the
  /// fewest, up to `most`, on which all others are.
  void answer(results::NodeAnswer& answer, std::optional<int> nodes, int most) const;

  /// Adds sizes on either side of the answer's, and returns the samples of its typical trial.
  std::vector<ClusterSample> look_around(results::NodeAnswer& answer, int most) const;

 private:
  [[nodiscard]] SharedCluster of_size(int nodes) const;
  [[nodiscard]] NightOutcome play_trial(const SharedCluster& cluster, std::size_t trial, int trials,
                                        bool samples) const;
  [[nodiscard]] results::SizedNight play(const SharedCluster& cluster, int trials) const;
  /// Stays valid until the next call.
  const results::SizedNight& night_on(int nodes, results::NodeAnswer& answer) const;
  int fewest_nodes(results::NodeAnswer& answer, int peak, int most) const;

  std::span<const results::ScheduledJob> jobs_;
  std::span<const Submission> submissions_;
  SharedCluster cluster_;
  const SimulationOptions& options_;
  const ReportProgress& progress_;
};

}  // namespace spillway::planning
