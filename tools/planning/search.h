#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "model/config/spark_conf.h"
#include "tools/planning/evaluate.h"
#include "tools/scenario/nodes/node_types.h"

// The one search for settings. `diagnose` walks along each remedy, and `recommend` and `plan` along many moves in turn.
namespace spillway::planning {

/// A new node and new settings for a job.
struct Relocation {
  const scenario::NodeType* node = nullptr;  ///< null: today's
  results::Overrides conf;

  /// Where a platform sells whole workers, the executor gets the size that goes with the new one.
  [[nodiscard]] Shape applied_to(Shape shape) const;
  /// With `changes` over its own settings.
  [[nodiscard]] Relocation with(results::Overrides changes) const;
  friend auto operator<=>(const Relocation&, const Relocation&) = default;
};

/// How well a prediction meets a goal. Less is better.
struct Standing {
  enum class Grade { meets, thin_margin, too_slow, over_budget, unsafe, unknown };
  Grade grade = Grade::unknown;
  double shortfall = 0;  ///< orders predictions of one grade
  friend auto operator<=>(const Standing&, const Standing&) = default;
};

/// A relocation that has been simulated.
struct Candidate {
  Relocation asked;
  Relocation to;  ///< the same, with the settings that had to be raised for it
  Prediction prediction;
  Standing standing;
  double score = 0;        ///< orders candidates of one standing; less is better
  double lateness = 0;     ///< its time over the limit on time; 0 without one
  double work = 0;         ///< the steps that it took
  std::string no_verdict;  ///< why it is inconclusive, at any size of data
};

inline bool is_better(const Candidate& a, const Candidate& b) {
  return std::tie(a.standing, a.score) < std::tie(b.standing, b.score);
}

/// The job's operators of one kind.
template <typename Kind>
std::vector<const Kind*> operators_of(const Workload& workload) {
  std::vector<const Kind*> found;
  for (const Stage& stage : workload.stages) {
    for (const Operator& op : stage.operators) {
      if (const auto* kind = std::get_if<Kind>(&op.kind)) found.push_back(kind);
    }
  }
  return found;
}

/// The job and shape from which a move starts. A workload without stages stands for a job of which nothing is known.
struct MoveStart {
  const Workload& workload;
  Shape shape;
  Layout layout = compute_layout(shape);
  SparkConf conf = resolve_conf(shape);

  template <typename Kind>
  [[nodiscard]] bool may_have() const {
    return workload.stages.empty() || !operators_of<Kind>(workload).empty();
  }
};

/// Changes of settings in one direction, from the smallest to the largest. None where it cannot bear on the job.
using Steps = std::vector<results::Overrides>;
using Move = std::function<Steps(const MoveStart& from)>;

/// Judges each relocation once. Its answers do not depend on the number of threads.
struct Search {
  std::function<Candidate(const Relocation&)> judge;
  /// Optional: what to judge in a relocation's place, if anything.
  std::function<std::optional<Relocation>(const Relocation&)> fit;
  /// Optional: a further change that may let a candidate beat the best so far.
  std::function<std::optional<results::Overrides>(const Candidate& candidate, const Candidate& best)> mend;

  std::deque<Candidate> tried;
  std::map<Relocation, const Candidate*> known;
  double work = 0;  ///< the steps of all that were tried

  /// Null if it does not fit.
  const Candidate* attempt(const Relocation& asked);

  /// Takes the steps from `from` in turn, and returns the best; of equals the last, and null if none fits. Once a
  /// candidate is at worst too slow, it stops after `patience` steps without a gain.
  const Candidate* walk(const Candidate& from, const Steps& steps, int patience);
};

/// The least count from 1 to `high` that `suffices`, given that `high` does. It moves from `guess` in steps that
/// double, and then halves what is left, so it has always asked about the count below its answer.
int least_that(const std::function<bool(int)>& suffices, int guess, int high);

}  // namespace spillway::planning
