#pragma once

#include "tools/report/document/document.h"
#include "tools/report/document/text.h"
#include "tools/results/limits.h"
#include "tools/results/shape_result.h"

// How every command words the parts of a prediction.
namespace spillway::report {

Tone tone_of(Verdict verdict);
/// "fits", "at risk" and so on, in its colour.
Cell verdict_cell(Verdict verdict);

/// What happens, in which stage, and what to change. The cause is the lead's detail. A `fix` that is known takes the
/// place of the usual remedy.
Lead verdict_lead(const Prediction& prediction, std::string_view fix = {});
/// What happens, in which stage, and why, as a sentence.
std::string verdict_with_cause(const Prediction& prediction);

struct FailureWords {
  std::string_view badge;
  std::string_view region;  ///< what runs out
  std::string_view what;
  std::string_view remedy;
};
const FailureWords& words_for(FailureKind kind);
/// Those of the failure that opens a brief cause, such as "heap_oom in stage 3: ..."; null for any other cause.
const FailureWords* words_for(std::string_view cause);

/// "stage 3 (join of orders and lines)"; empty for no stage.
std::string stage_phrase(const Prediction& prediction, std::optional<StageIndex> stage);
/// "3 join of orders", short enough for a table.
std::string stage_label(const StagePrediction& stage);

/// "Spark 3.5 on YARN"
std::string describe_cluster(const Cluster& cluster);
/// ", 4 times the data"; empty for 1.
std::string describe_scale(double scale);
/// "30", or "as needed" under dynamic allocation without a limit.
std::string executor_count(const Layout& layout);
/// "30 executors of 5 cores and 33.0 GiB heap"; "up to 30" when allocation is `dynamic`.
std::string describe_executors(const Layout& layout, bool dynamic = false);
/// "memory" for spark.executor.memory, and "driver.memory" for spark.driver.memory.
std::string short_key(std::string_view key);
/// "spark.executor.cores=4, spark.executor.memory unset"
std::string describe_changes(const results::Overrides& conf);

/// "broadcast 1.50 GiB"
inline std::string describe_holder(const Holder& holder) { return holder.name + " " + format_size(holder.bytes); }

/// "1.10 GiB to 1.31 GiB"; empty when the two ends read the same.
std::string format_range(const std::string& low, const std::string& high);
std::string format_range(const Ranged<Bytes>& figure);
std::string format_range(const Ranged<double>& seconds);
/// "+12%", in colour when the change is notable.
Cell change_cell(double before, double after);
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
/// "fits", or "spills 1.50 GiB".
std::string fits_or_spills(const Prediction& prediction);

/// Stages that repeat one another, as in a loop: the same call site, name, tables, task count and verdict.
struct StageGroup {
  const StagePrediction* worst = nullptr;
  std::vector<StageIndex> members;
  Bytes disk_spill;  ///< this and the time are sums over the group
  double seconds = 0;

  /// "3 join", or "3 join (x12)".
  [[nodiscard]] std::string label() const;
};

/// The stages that have figures, worst first: by verdict, then spill, then time.
std::vector<StageGroup> worst_stage_groups(const Prediction& prediction);

}  // namespace spillway::report
