#pragma once

#include "tools/planning/evaluate.h"
#include "tools/planning/recommend/space.h"

namespace spillway::planning {

/// A job that answers a change of settings as the real one does, in far fewer steps. A search screens its shapes on it.
/// - No setting reaches the tasks that only read a fixed number of partitions, so short ones run as fewer, longer ones.
/// - Memory follows an executor's shape and hardly their number, so a very large job runs a part of its data on that
///   part of its executors, if such a part replays today's shape as the whole does.
class StandIn {
 public:
  /// `today` is the prediction of `job` on `shape` with `options`.
  StandIn(Workload job, const Shape& shape, const Prediction& today, const SimulationOptions& options);

  /// As try_simulate. The layout, cost and spill are those of the whole job.
  [[nodiscard]] Prediction predict(const Shape& shape, SimulationOptions options) const;
  [[nodiscard]] bool is_part() const { return share_ < 1; }

 private:
  Workload job_;
  double share_ = 1;  ///< of the executors
};

/// Looks for the cheapest shape that meets a goal, with few trials of a stand-in, and confirms the leaders with all
/// trials of the job.
class ShapeSearch {
 public:
  /// `goal` comes from goal_for, and `today` is the prediction on the input's shape. Keeps references to all three.
  ShapeSearch(const input::Input& input, const Goal& goal, SimulationOptions options, const Prediction& today,
              ReportProgress progress);

  /// Every later candidate must be safe for this run of the job too. Keeps a reference.
  void add_run(const input::Input& run);

  /// The best confirmed candidate, which need not be acceptable. Absent if nothing can start.
  std::optional<Candidate> cheapest();
  [[nodiscard]] bool acceptable(const Candidate& candidate) const;
  /// Confirmed candidates that are each notably faster than the last, and one that is cheaper but too slow.
  std::vector<Candidate> alternatives(const Candidate& best);

  /// These settings on each node type that has room for their executors, the cheapest first. Without types, on today's.
  [[nodiscard]] std::vector<Relocation> on_each_node(const results::Overrides& conf) const;
  /// With all trials, and no setting raised. `more_executors` lets it have as many as its limit on time needs.
  [[nodiscard]] Candidate as_given(const Relocation& to, bool more_executors = false) const;

  [[nodiscard]] std::string why_nothing_is_offered(const std::optional<Candidate>& closest) const;
  [[nodiscard]] std::vector<std::string> notes_on_search(const Candidate& best) const;
  [[nodiscard]] bool cut_short() const { return cut_short_; }
  [[nodiscard]] int shapes_tried() const { return shapes_tried_; }

 private:
  /// Trials, and the limit on time that the same draws give.
  struct Trials {
    SimulationOptions options;
    std::optional<Ranged<double>> most_seconds;
    const StandIn* stand_in = nullptr;  ///< for the input; null: the job itself
    double work = 0;                    ///< of one trial on today's shape
  };

  /// Where one of `needs` proves too small, it is raised and the candidate tried again.
  [[nodiscard]] Candidate judge(const Relocation& asked, const Trials& trials, Needs* needs, int raises = 0) const;
  /// `today` is their prediction on the input's shape.
  [[nodiscard]] Trials with_limit_on_time(Trials trials, Prediction today) const;
  [[nodiscard]] Prediction predict(const input::Input& run, const Shape& shape, const Trials& trials,
                                   double scale) const;
  [[nodiscard]] std::optional<results::Overrides> executors_for_time(const Candidate& late,
                                                                     const Candidate* best) const;
  [[nodiscard]] Relocation start_on(const scenario::NodeType& type, const Candidate& from) const;
  /// The steps of one descent.
  [[nodiscard]] double allowance(const Trials& trials) const;
  void explore(const Trials& trials, const Relocation& start);
  /// Walks along each move from the best candidate so far, until a round of them brings nothing, or for `work` steps
  /// once it has tried `shapes`. Null if nothing fits.
  const Candidate* descend(Search& search, const Relocation& start, bool only_sizes, double work,
                           std::size_t shapes = 0);
  void choose_node(Search& search, double work);
  const Candidate& confirm(Candidate candidate, bool on_fresh_seed);

  const input::Input& input_;
  const Goal& goal_;
  const Prediction& today_;
  ReportProgress progress_;
  ShapeSpace space_;
  Needs needs_;
  double work_ = 0;
  Trials all_;
  std::optional<StandIn> stand_in_;
  Trials screening_;
  /// The runs and scales at which a candidate must hold. The last is the input at the usual scale.
  std::vector<std::pair<const input::Input*, double>> cases_;
  std::vector<Candidate> ranked_;
  std::deque<Candidate> confirmed_;
  int shapes_tried_ = 0;
  bool cut_short_ = false;
  bool scanned_coarsely_ = false;
};

}  // namespace spillway::planning
