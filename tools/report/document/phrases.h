#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/cluster/prediction.h"
#include "tools/report/document/document.h"
#include "tools/results/shape_result.h"
#include "tools/results/violation.h"

// How every command words the parts of a prediction.
namespace spillway::report {

Tone tone_of(Verdict verdict);
/// "fits", "at risk" and so on, in its colour.
Cell verdict_cell(Verdict verdict);

/// The log ends before the job does, so a safe verdict speaks for a part of it.
bool covers_only_a_part(const Prediction& prediction);

/// What happens, in which stage, and what to change. The cause is the lead's detail. A `fix` that is known takes the
/// place of the usual remedy.
Lead verdict_lead(const Prediction& prediction, std::string_view fix = {});
/// What happens, in which stage, and why, as a sentence.
std::string verdict_with_cause(const Prediction& prediction);
/// "Container killed; raise spark.executor.memoryOverhead, not the heap."
std::string failure_with_remedy(FailureKind kind);

/// "stage 3 (join of orders and lines)"; empty for no stage.
std::string stage_phrase(const Prediction& prediction, std::optional<StageIndex> stage);
/// "3 join of orders", short enough for a table.
std::string stage_label(const StagePrediction& stage);

/// "Spark 3.5 on YARN"
std::string describe_cluster(const Cluster& cluster);
/// "30", or "as needed" under dynamic allocation without a limit.
std::string executor_count(const Layout& layout);
/// "30 executors of 5 cores and 33.0 GiB heap"; "up to 30" when allocation is `dynamic`.
std::string describe_executors(const Layout& layout, bool dynamic = false);
/// "spark.executor.cores=4, spark.executor.memory unset"
std::string describe_changes(const results::Overrides& conf);

/// "1.10 GiB to 1.31 GiB"; empty when the two ends read the same.
std::string format_range(const Ranged<Bytes>& figure);
std::string format_range(const Ranged<double>& seconds);
/// The amount where there is a price, else "12.5 unit-h".
std::string format_cost(const Cost& cost);
/// "24% free" or "8% over", in a colour that says how close that is.
Cell margin_cell(const Peak& peak);

/// "max_disk_spill of stage join: 80.0 GiB, but expected at most 50.0 GiB"
std::string describe_violation(const results::Violation& violation);

/// "30 x 5 cores, 33g", and "+ 8g" for an off-heap pool.
std::string brief_shape(const Layout& layout);

/// The limit that is closest, as "heap 38% free"; for a job that may fail, the kind of failure.
Cell closest_limit_cell(const Prediction& prediction);

// Unknown for a job that does not finish, whose figures would flatter it.
std::string finished_spill(const Prediction& prediction);
std::string finished_time(const Prediction& prediction);
std::string finished_cost(const Prediction& prediction);

/// Stages that repeat one another, as in a loop: the same call site, name, tables, task count and verdict.
struct StageGroup {
  const StagePrediction* worst = nullptr;
  std::vector<StageIndex> members;
  Bytes memory_spill;  ///< this and the rest are sums over the group
  Bytes disk_spill;
  double seconds = 0;

  /// "3 join", or "3 join (x12)".
  [[nodiscard]] std::string label() const;
};

/// The stages that have figures, worst first: by verdict, then spill, then time.
std::vector<StageGroup> worst_stage_groups(const Prediction& prediction);

}  // namespace spillway::report
