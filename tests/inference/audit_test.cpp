#include <algorithm>

#include "model/cluster/simulate.h"
#include "tests/support/catch.h"
#include "tools/eventlog/read_log.h"
#include "tools/eventlog/totals.h"
#include "tools/inference/infer.h"

namespace spillway::inference {
namespace {

using results::Measure;

eventlog::ObservedRun recorded(const std::string& name) { return eventlog::read_log("tests/truth/" + name + ".zstd"); }

/// The same run, as if its sort were an operator of that name.
eventlog::ObservedRun with_sort_as(eventlog::ObservedRun run, const std::string& name) {
  for (auto& [id, query] : run.executions) {
    for (eventlog::Plan& plan : query.plans) {
      for (eventlog::PlanNode& node : plan.nodes) node.name = node.name == "Sort" ? name : node.name;
    }
  }
  return run;
}

Prediction under(const Inferred& job, const Settings& changes, double scale = 1) {
  Shape shape = job.shape;
  shape.overrides.insert(changes.begin(), changes.end());
  return simulate(job.workload, shape, {.trials = 9, .scale = scale});
}

bool disagrees(const Inferred& job, Measure measure) {
  return std::ranges::any_of(job.audit.rows, [&](const auto& row) { return row.measure == measure && !row.agrees; });
}

TEST_CASE("a job that is understood passes its audit, and may be given less room", "[audit]") {
  const std::array runs{recorded(GENERATE("runs/sort/roomy", "runs/sort/tight", "runs/aggregate/tight"))};
  const Inferred job = infer(runs);
  CHECK(job.audit.passed());
  CHECK(under(job, {{"spark.executor.memory", "550m"}}).verdict == Verdict::spills);
}

TEST_CASE("spill that no known operator explains is still replayed, and only the log's room is safe", "[audit]") {
  // As an unknown operator, and as one that is known to hold nothing.
  const std::array runs{with_sort_as(recorded("runs/sort/tight"), GENERATE("VendorSort", "Filter"))};
  const Inferred job = infer(runs);
  CHECK_FALSE(job.audit.passed());
  CHECK(disagrees(job, Measure::memory_spill));

  const Prediction own = under(job, {});
  CHECK(own.verdict == Verdict::spills);
  CHECK(own.spill.memory.median.real() ==
        Approx(eventlog::totals_of(runs[0]).overall.memory_spilled.real()).epsilon(0.35));
  CHECK(is_safe(under(job, {{"spark.executor.memory", "8g"}}).verdict));

  const Prediction smaller = under(job, {{"spark.executor.memory", "550m"}});
  CHECK(smaller.verdict == Verdict::inconclusive);
  CHECK_THAT(smaller.reason, containing("peak execution memory"));
  CHECK(under(job, {{"spark.executor.cores", "8"}}).verdict == Verdict::inconclusive);
  CHECK(under(job, {{"spark.sql.shuffle.partitions", "1"}}).verdict == Verdict::inconclusive);
  const Prediction grown = under(job, {}, 2);
  CHECK(grown.verdict == Verdict::inconclusive);
  CHECK(grown.spill.memory.median >= own.spill.memory.median * 2);
}

TEST_CASE("a replay that needs more than the log measured is a miss, and the verdict stands", "[audit]") {
  std::array runs{recorded("runs/sort/tight")};
  for (auto& [id, stage] : runs[0].stages) {
    for (eventlog::ObservedTask& task : stage.tasks) task.metrics->memory_spilled = task.metrics->disk_spilled = 0_B;
  }
  const Inferred job = infer(runs);
  CHECK(disagrees(job, Measure::memory_spill));
  CHECK(under(job, {{"spark.executor.memory", "550m"}}).verdict == Verdict::spills);
}

TEST_CASE("a serialized cache at four times its data is unsafe where Spark 4.1 ran out of heap", "[audit]") {
  const std::array runs{recorded("runs/cache-then-sort/roomy")};
  const Inferred job = infer(runs);
  for (const char* heap : {"512m", "2g"}) {  // the first lost an executor, and the second the job
    CAPTURE(heap);
    Shape shape = job.shape;
    shape.overrides["spark.executor.memory"] = heap;
    CHECK(simulate(job.workload, shape, {.scale = 4}).failure.value().kind == FailureKind::heap_oom);
  }
}

TEST_CASE("a job that replays too fast fails the audit, and its range reaches the time that it took", "[audit]") {
  // The last stage ends later than its tasks explain, as when they wait for the one executor that has their cache.
  std::array runs{recorded("runs/sort/roomy")};
  eventlog::ObservedStage& last = runs[0].stages.rbegin()->second;
  const eventlog::Millis waited = (*runs[0].end - *runs[0].start) / 2;
  for (auto* time : {&last.completed, &runs[0].end}) **time += waited;
  const Inferred job = infer(runs);
  CHECK(disagrees(job, Measure::job_seconds));
  CHECK(job.audit.residuals.back().resource == Resource::job_time);
  CHECK(under(job, {}).seconds.high >= 0.99 * eventlog::seconds_between(*runs[0].start, *runs[0].end));
}

TEST_CASE("a log's own spill gives its stages a residual for the size of their files", "[audit]") {
  const std::array runs{recorded("runs/word-pairs/tight")};
  const Inferred job = infer(runs);
  CHECK(std::ranges::count(job.audit.residuals, Resource::spill_files, &results::AuditResidual::resource) > 0);
  const SpillPrediction spill = under(job, {}).spill;
  const eventlog::Totals logged = eventlog::totals_of(runs[0]).overall;
  CHECK(spill.disk.median.real() / spill.memory.median.real() ==
        Approx(logged.disk_spilled.real() / logged.memory_spilled.real()).epsilon(0.1));
}

TEST_CASE("spill does not jump where the data begins to differ from the log's", "[audit]") {
  const std::array runs{eventlog::read_log("scenarios/orders.zstd")};
  const Inferred job = infer(runs);
  const auto spill = [&](double scale) {
    return under(job, {{"spark.executor.memory", "1g"}}, scale).spill.disk.median.real();
  };
  CHECK(spill(GENERATE(0.9999, 1.0001)) == Approx(spill(1)).epsilon(0.01));
}

TEST_CASE("a container smaller than the resident memory that was sampled is not safe", "[audit]") {
  std::array runs{recorded("runs/sort/roomy")};
  // The heap is 3 GiB, and its default pod 3,456 MiB.
  runs[0].stages.rbegin()->second.peaks.jvm_resident = 3500_MiB;
  Inferred job = infer(runs);
  job.shape.cluster.manager = Manager::kubernetes;
  const Prediction pod = under(job, {{"spark.executor.memoryOverhead", "384m"}});
  CHECK(pod.failure.value().kind == FailureKind::container_killed);
  const Prediction roomy = under(job, {{"spark.executor.memoryOverhead", "2g"}});
  CHECK(is_safe(roomy.verdict));
  CHECK(roomy.peaks.container.bytes.value() >= 3499_MiB);
}

TEST_CASE("an executor that YARN let pass its limit is not safe in a pod", "[audit]") {
  std::array runs{recorded("runs/sort/roomy")};
  runs[0].settings.value()["spark.master"] = "yarn";
  runs[0].settings.value()["spark.executor.memoryOverhead"] = "1g";  // a container of 4,096 MiB
  runs[0].stages.rbegin()->second.peaks.jvm_resident = 4300_MiB;
  Inferred job = infer(runs);
  CHECK(is_safe(under(job, {}).verdict));
  job.shape.cluster.manager = Manager::kubernetes;
  const Prediction pod = under(job, {{"spark.executor.memoryOverhead", "1200m"}});  // 4,272 MiB
  CHECK(pod.verdict == Verdict::fails);
  CHECK(pod.failure.value().kind == FailureKind::container_killed);
}

TEST_CASE("sampled peaks raise the Python workers, whose batch size still counts", "[audit]") {
  std::array runs{recorded("runs/pandas-udf/roomy")};
  runs[0].stages.rbegin()->second.peaks.python_resident = 4_GiB;
  const Inferred job = infer(runs);
  const Bytes workers = under(job, {}).peaks.python.bytes.value();
  CHECK(std::abs((workers - 4_GiB).count()) < (1_MiB).count());
  CHECK(under(job, {{"spark.sql.execution.arrow.maxRecordsPerBatch", "100"}}).peaks.python.bytes.value() < workers);
}

}  // namespace
}  // namespace spillway::inference
