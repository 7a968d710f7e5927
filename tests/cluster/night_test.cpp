#include <deque>
#include <fstream>

#include "model/cluster/shared/cluster_manager.h"
#include "model/cluster/trial.h"
#include "tests/cluster/predict.h"

namespace spillway {
namespace {

const std::string kStandalone = "'manager': 'standalone', 'deploy_mode': 'client'";
const std::string kKubernetes = "'manager': 'kubernetes'";

std::string executors_of(int count, int cores, const std::string& memory = "1g") {
  return fmt::format(
      "'spark.executor.instances': {0}, 'spark.cores.max': {1}, 'spark.executor.cores': {2}, 'spark.executor.memory': "
      "'{3}'",
      count, count * cores, cores, memory);
}

/// Jobs on nodes of 4 cores and 8 GiB, unless a test says otherwise.
struct TestNight {
  void add(const Job& job, double start = 0, std::vector<std::size_t> after = {}, std::size_t queue = 0) {
    scenario::Scenario parsed = scenario_of(job);
    parsed.shape.cluster.node = cluster.node;
    const ReplayedJob& replayed =
        jobs.emplace_back(parsed.workload.value(), parsed.shape, SimulationOptions{.trials = 1});
    cluster.manager = replayed.plan.cluster.manager;
    submissions.push_back({&replayed, start, std::move(after), queue});
  }
  [[nodiscard]] NightOutcome play() const { return simulate_night(submissions, cluster); }
  /// -1 for never.
  [[nodiscard]] double finish(std::size_t job) const { return play().submissions.at(job).finished.value_or(-1); }
  [[nodiscard]] double short_of(std::size_t job, Shortage cause) const {
    return play().submissions.at(job).short_of.at(static_cast<std::size_t>(cause));
  }

  SharedCluster cluster{.node = {.memory = 8_GiB, .cores = 4}};
  std::deque<ReplayedJob> jobs;
  std::vector<Submission> submissions;
};

}  // namespace

TEST_CASE("one application takes as long on a shared cluster as in a trial", "[night]") {
  const std::string sorts =
      "{'name': 'a', 'read': {'partitions': 60, 'bytes': '30g', 'row_bytes': 200}, 'write': {'shuffle': {}}, "
      "'driver_seconds': 3,"
      " 'task_seconds': {'mean': 8, 'warm_up': 4, 'spread': 0.2}},"
      "{'read': {'stages': ['a']}, 'operators': [{'op': 'sort'}]}," +
      timed_stage("tail", 1, 90, ", 'after': ['a']");
  const std::string dynamic = "'spark.dynamicAllocation.enabled': true, 'spark.dynamicAllocation.maxExecutors': 9";
  const Job job =
      GENERATE_COPY(Job{sorts, executors_of(6, 2), kStandalone}, Job{sorts, executors_of(6, 2), kKubernetes},
                    Job{sorts, dynamic, "'manager': 'yarn'", "'executor_start_seconds': 5"});
  TestNight night;
  night.cluster.nodes = GENERATE(2, 6);
  night.cluster.node.disk_speed = 200_MiB;
  night.add(job);
  scenario::Scenario alone = scenario_of(job);
  alone.shape.cluster.node = night.cluster.node;
  alone.shape.cluster.nodes = night.cluster.nodes;
  CAPTURE(job.cluster, night.cluster.nodes);
  CHECK(night.finish(0) ==
        Approx(simulate(alone.workload.value(), alone.shape, {.trials = 1}).seconds.median).epsilon(0.03));
}

TEST_CASE("an application waits for cores or for memory, and one that does not fit blocks no other", "[night]") {
  TestNight night;
  night.add({timed_stage("a", 2, 100), executors_of(1, 2, "6g"), kStandalone});
  night.add({timed_stage("b", 1, 10), executors_of(1, 1, "3g"), kStandalone}, 10);
  night.add({timed_stage("c", 4, 10), executors_of(1, 4), kStandalone}, 20);
  night.add({timed_stage("d", 2, 10), executors_of(1, 2), kStandalone}, 30);
  CHECK(night.finish(3) == about(40));
  CHECK(night.short_of(1, Shortage::memory) == about(90));
  CHECK(night.finish(1) == about(110));
  CHECK(night.short_of(2, Shortage::cores) == about(90));
  CHECK(night.finish(2) == about(120));
}

TEST_CASE("standalone spreads executors over the workers, and without a cap takes them all", "[night]") {
  TestNight night;
  night.cluster.nodes = 2;
  const bool capped = GENERATE(true, false);
  night.add({timed_stage("a", 8, 50), capped ? executors_of(2, 2) : "", kStandalone});
  night.add({timed_stage("b", 4, 10), executors_of(1, 4), kStandalone}, 1);
  // Capped, it leaves two cores on each worker, where an executor of four does not fit.
  CHECK(night.finish(1) == about(capped ? 110 : 60));
}

TEST_CASE("dynamic allocation gives idle executors to the next job, and takes back requests that it no longer needs",
          "[night]") {
  const std::string dynamic =
      "'spark.dynamicAllocation.enabled': true, 'spark.dynamicAllocation.executorIdleTimeout': '20s'";
  TestNight night;
  night.add(
      {timed_stage("wide", 16, 10) + "," + timed_stage("narrow", 1, 200, ", 'after': ['wide']"), dynamic, kStandalone});
  night.add({timed_stage("b", 2, 10), executors_of(1, 2), kStandalone}, 5);
  CHECK(night.finish(1) == about((4 * 10) + 20 + 10));
  CHECK(night.short_of(0, Shortage::cores) < 31);  // not in the last wave, nor after it
}

TEST_CASE("a job starts after those that it follows, and its driver's launch", "[night]") {
  TestNight night;
  const Job job{timed_stage("a", 1, 100), executors_of(1, 1), kStandalone};
  night.add(job);
  night.add(job, 50);
  night.add(job, 0, {0, 1});
  night.add(job, 400, {0});
  CHECK(night.finish(2) == about(150 + kDriverLaunchSeconds + 100));
  CHECK(night.finish(3) == about(500));
}

TEST_CASE("a job that dies never finishes, nor do those that follow it, but it gives back its room", "[night]") {
  TestNight night;
  const Job sound{timed_stage("a", 1, 100), executors_of(1, 4), kStandalone};
  night.add(
      {timed_stage("a", 1, 100, ", 'operators': [{'op': 'user_code', 'heap_bytes': '2g'}]"), sound.conf, kStandalone});
  night.add(sound, 0, {0});
  night.add(sound, 5000);
  CHECK(night.finish(0) == -1);
  CHECK(night.finish(1) == -1);
  CHECK(night.finish(2) == about(5100));
  CHECK_FALSE(night.play().deadlock);
}

TEST_CASE("drivers that fill a Kubernetes cluster wait for ever, and YARN's limit on masters prevents that",
          "[night]") {
  TestNight night;
  const bool yarn = GENERATE(false, true);
  for (int job = 0; job < 4; ++job) night.add({timed_stage("a", 2, 100), executors_of(1, 2), yarn ? "" : kKubernetes});
  CHECK(night.finish(3) == about(yarn ? 400 : -1));
  CHECK(night.play().deadlock != yarn);
  if (yarn) CHECK(night.short_of(3, Shortage::queue) == about(300));
}

TEST_CASE("YARN serves the queue that has least of its share, up to its maximum", "[night]") {
  TestNight night;
  night.cluster.node = {.memory = 100_GiB, .cores = 10};
  night.cluster.queues = {{"large", 0.7, 1}, {"small", 0.3, 0.5}};
  const Job job{timed_stage("a", 24, 10), executors_of(9, 1)};
  night.add(job, 0, {}, 0);
  night.add(job, 0, {}, 1);
  // Beside their drivers they get 6 and 2 cores. The second has done 8 tasks after 40 s, and does 16 on 4 cores.
  CHECK(night.finish(0) == about(40));
  CHECK(night.finish(1) == about(80));
  CHECK(night.short_of(1, Shortage::queue) == about(40));
}

TEST_CASE("an autoscaler pays for a node from its order until it has been idle", "[night]") {
  TestNight night;
  night.cluster.nodes = 3;
  night.cluster.autoscaler = {.min_nodes = 1, .start_seconds = 60, .idle_seconds = 100};
  night.add({timed_stage("a", 48, 20), executors_of(5, 4), kStandalone});
  // 12 tasks run on the first node while two more start, and 36 on all three.
  const NightOutcome outcome = night.play();
  CHECK(outcome.end_seconds == about(60 + 60));
  CHECK(outcome.peak_nodes == 3);
  CHECK(outcome.last_nodes == 1);
  CHECK(outcome.added_node_seconds == about(2 * (120 + 100)));
}

TEST_CASE("applications that YARN packs by memory alone share their node's cores", "[night]") {
  TestNight night;
  night.cluster.node.memory = 64_GiB;
  night.cluster.master_share = 1;
  const Job job{timed_stage("a", 40, 10),
                executors_of(1, 4) + ", 'yarn.scheduler.capacity.resource-calculator': 'DefaultResourceCalculator'"};
  night.add(job);
  night.add(job);
  CHECK(night.short_of(1, Shortage::cores) == 0);
  CHECK(night.play().end_seconds == Approx(2 * 40 * 10 / 4).epsilon(0.03));
}

TEST_CASE("the real kube-scheduler chose a node with the best score for each recorded pod", "[night]") {
  std::ifstream recording{"tests/truth/nights/kubernetes.txt"};
  const auto resources = [&] {
    std::int64_t millicores = 0;
    std::int64_t mib = 0;
    recording >> millicores >> mib;
    return Resources{millicores, 1_MiB * mib};
  };
  std::size_t nodes = 0;
  recording >> nodes;
  const Resources whole = resources();
  std::vector<Resources> free(nodes, whole);
  int placed = 0;
  for (std::string step; recording >> step;) {
    const Resources pod = resources();
    int node = 0;
    recording >> node;
    const auto score = [&](Resources left) {
      left -= pod;
      return left.millicores < 0 || left.memory < 0_B ? -1 : kubernetes_score(left, whole);
    };
    if (step == "free") {
      free.at(static_cast<std::size_t>(node)) += pod;
      continue;
    }
    CAPTURE(++placed);
    const double best = score(std::ranges::max(free, {}, score));
    REQUIRE(best == (node < 0 ? -1 : score(free.at(static_cast<std::size_t>(node)))));
    if (node >= 0) free.at(static_cast<std::size_t>(node)) -= pod;
  }
  CHECK(placed == 300);
}

}  // namespace spillway
