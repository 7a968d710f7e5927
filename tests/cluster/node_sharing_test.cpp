#include "model/cluster/summary/cost.h"
#include "tests/cluster/predict.h"

namespace spillway {
namespace {

/// Eight tasks of 10 s each write 1000 MiB of shuffle files.
const std::string kWriting =
    "{'name': 'a', 'read': {'partitions': 8, 'bytes': '8000m', 'row_bytes': 1000}, 'task_seconds': 10,"
    " 'write': {'shuffle': {'compression': 1}}}";
/// Eight tasks of 10 s each fetch 1000 MiB.
const std::string kFetching =
    "{'name': 'a', 'read': {'shuffle': {'compression': 1, 'partitions': 8}, 'bytes': '8000m', 'row_bytes': 1000},"
    " 'task_seconds': 10}";

double seconds_of(const Job& job) { return predict(job).seconds.median; }

std::string with_time(const std::string& time) {
  return "{'read': {'partitions': 8, 'rows': 8000, 'row_bytes': 100}, 'task_seconds': {'mean': 10, " + time + "}}";
}

}  // namespace

TEST_CASE("more slots than cores share the cores", "[node]") {
  // 80 s of work on two cores, however many threads ask for them.
  for (const int threads : {2, 4, 8}) {
    const std::string conf = fmt::format("'spark.master': 'local[{}]'", threads);
    CHECK(seconds_of({timed_stage("a", 8, 10), conf, "'node': {'cores': 2}"}) == about(40));
  }
  // Two executors of two slots, on one node that hands out four cores and has two.
  CHECK(seconds_of({timed_stage("a", 8, 10), "",
                    "'deploy_mode': 'client', 'manager': 'standalone', 'node': {'cores': 4, 'cpus': 2}"}) == about(40));
  // Tasks that wait for half of their time need only half a core each.
  CHECK(seconds_of({with_time("'core_share': 0.5"), "'spark.master': 'local[4]'", "'node': {'cores': 2}"}) ==
        about(20));
}

TEST_CASE("tasks that share a core slow each other as they go", "[node]") {
  // Of 10, 40 and 40 s. The first ends at 20 s, when the second has 30 left, which take 60. The third has 10 left then.
  const std::string stage =
      "{'read': {'partitions': {'sizes': [1, 4, 4]}, 'rows': 9000, 'row_bytes': 100},"
      " 'task_seconds': {'per_million_rows': 10000}}";
  const auto tasks = attempts_of(predict({stage, "'spark.master': 'local[2]'", "'node': {'cores': 1}"}), 0);
  CHECK(tasks.at(0).end_seconds == about(20));
  CHECK(tasks.at(1).end_seconds == about(80));
  CHECK(tasks.at(2).end_seconds == about(90));
}

TEST_CASE("a task that starts while another sets up their stage catches up with it", "[node]") {
  // The second task of b waits 1 s for its slot. At least 3 s of the fixed 10 are set-up.
  const std::string stages = timed_stage("a", 1, 1) +
                             ", {'name': 'b', 'read': {'partitions': 2, 'rows': 2000, 'row_bytes': 100},"
                             " 'task_seconds': {'fixed': 10, 'mean': 10}}";
  const auto tasks = attempts_of(predict({stages, "'spark.master': 'local[2]'"}), 1);
  CHECK(std::abs(tasks.at(0).start_seconds - tasks.at(1).start_seconds) == about(1));
  CHECK(tasks.at(0).end_seconds == about(20));
  CHECK(tasks.at(1).end_seconds == about(20));
}

TEST_CASE("where a node's cores are unknown, each slot has one", "[node]") {
  CHECK(seconds_of({timed_stage("a", 8, 10), "", "'node': {'memory': '64g'}"}) == about(20));
  CHECK(seconds_of({timed_stage("a", 8, 10), "", "'nodes': 1"}) == about(20));
}

TEST_CASE("a long task is not held up by short ones that leave it a core", "[node]") {
  // One task of 100 s beside ten of 10 s.
  const std::string stage =
      "{'read': {'partitions': {'sizes': [10, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]}, 'rows': 20000, 'row_bytes': 100},"
      " 'task_seconds': {'per_million_rows': 10000}}";
  CHECK(seconds_of({stage, "'spark.master': 'local[2]'", "'node': {'cores': 2}"}) == about(100));
}

TEST_CASE("the tasks of a node share its disk", "[node]") {
  // Two waves of 10 s, unless the disks take longer: 8000 MiB at 100 MiB a second, on two nodes or on one.
  CHECK(seconds_of({kWriting, "", "'node': {'disk_speed': '1g'}"}) == about(20));
  CHECK(seconds_of({kWriting, "", "'node': {'disk_speed': '100m'}"}) == about(40));
  CHECK(seconds_of({kWriting, "", "'node': {'cores': 8, 'disk_speed': '100m'}"}) == about(80));
}

TEST_CASE("only what is fetched from other nodes crosses the network", "[node]") {
  // Each of two nodes fetches 4000 MiB, half of it from the other, at 50 MiB a second.
  CHECK(seconds_of({kFetching, "", "'node': {'network_speed': '50m'}"}) == Approx(40).epsilon(0.03));
  CHECK(seconds_of({kFetching, "", "'node': {'cores': 8, 'network_speed': '50m'}"}) == Approx(20).epsilon(0.03));
}

TEST_CASE("a slow disk makes spill dear, and changes none of it", "[node]") {
  const std::string stage =
      "{'read': {'partitions': 4, 'bytes': '8g', 'row_bytes': 200}, 'operators': [{'op': 'sort'}]}";
  const Prediction fast = predict({stage, "", "'node': {'disk_speed': '100g'}"});
  const Prediction slow = predict({stage, "", "'node': {'disk_speed': '1m'}"});
  CHECK(slow.spill == fast.spill);
  // Each of two nodes writes its half and reads it back.
  CHECK(slow.seconds.median == Approx(slow.spill.disk.median.real() / (1_MiB).real()).epsilon(0.05));
}

TEST_CASE("tasks that queued for a machine's cores are quicker with fewer slots, and no quicker with more", "[node]") {
  // Four slots took 10 s a task, of which 5 s were on one of the two cores.
  const std::string stage = with_time("'core_share': 0.5, 'machine_cores': 2");
  CHECK(seconds_of({stage, "'spark.master': 'local[1]'"}) == about(40));
  CHECK(seconds_of({stage, "'spark.master': 'local[4]'"}) == about(20));
  CHECK(seconds_of({stage, "'spark.master': 'local[8]'"}) == about(20));
  CHECK(seconds_of({stage, "'spark.master': 'local[8]'", "'node': {'cores': 16}"}) == about(10));
  // Four executors of two slots are still on that machine.
  CHECK(seconds_of({stage, "'spark.executor.instances': 4", "'manager': 'standalone'"}) == about(20));
}

TEST_CASE("the top of the range allows that such tasks waited for something else", "[node]") {
  // Eight tasks on two slots: 5 s each if they had queued, and else the logged 10 s.
  const Prediction fewer = predict({with_time("'core_share': 0.5, 'machine_cores': 2"), "'spark.master': 'local[2]'"});
  CHECK(fewer.seconds.median == about(20));
  CHECK(fewer.seconds.high == about(40));
}

TEST_CASE("that allowance follows the slots of the stage's own profile", "[node]") {
  // The default profile has the log's four slots. The stage's has two, so it takes 20 s or 40 s as above.
  std::string stage = with_time("'core_share': 0.5, 'machine_cores': 2");
  stage.insert(1, "'profile': 'narrow', ");
  const Prediction fewer =
      predict({stage, "", "'manager': 'standalone'", "'profiles': {'narrow': {'spark.executor.cores': 1}}"});
  CHECK(fewer.seconds.median == about(20));
  CHECK(fewer.seconds.high == about(40));
}

TEST_CASE("a task pays for each shuffle block that it fetches", "[node]") {
  // Two waves, in which each task takes 1 s and fetches 10,000 blocks at 47 microseconds.
  CHECK(seconds_of({"{'read': {'shuffle': {'maps': 10000, 'partitions': 8}, 'rows': 1e6, 'row_bytes': 8}, "
                    "'task_seconds': 1}"}) == about(2.94));
}

TEST_CASE("a smaller heap spends more of its time in collections", "[node]") {
  // A sixteenth of the heap doubles the fifth of the time that they took.
  CHECK(seconds_of({with_time("'gc_share': 0.2, 'heap_per_slot': '8g'")}) == about(24));
}

TEST_CASE("without a price, cost counts the cores and memory of executors and driver", "[cost]") {
  // For an hour: two containers of 2 cores and 9 GiB, and a driver of 1 core and 2 GiB.
  const Cost cost = predict({timed_stage("a", 4, 3600), "'spark.executor.memory': '8g'"}).cost;
  CHECK(cost.unit_hours == about((2 * (2 + 1)) + 1 + (2.0 / 9)));
  CHECK(cost.gib_hours == about(18));
  CHECK_FALSE(cost.amount);
}

TEST_CASE("each platform is billed as it sells", "[cost]") {
  const auto cost = [](const std::string& platform, double seconds) {
    const std::string cluster =
        "'platform': '" + platform + "', 'node': {'memory': '16g', 'cores': 4, 'price_per_hour': 1}";
    return predict({timed_stage("a", 4, seconds), "'spark.dynamicAllocation.enabled': false", cluster}).cost;
  };
  // Two executors of two cores: on a worker each beside the driver's; on one node beside the primary; on no node.
  CHECK(cost("glue", 3600).amount.value() == about(3));
  CHECK(cost("emr", 3600).amount.value() == about(2));
  CHECK_FALSE(cost("emr-serverless", 3600).amount);
  CHECK(cost("glue", 10).amount.value() == about(3.0 / 60));
}

TEST_CASE("a faster core shortens a task's time on it, and not its waits", "[node]") {
  const scenario::Scenario file = scenario_of({with_time("'core_share': 0.6"), "'spark.master': 'local[8]'"});
  Shape shape = file.shape;
  shape.cluster.node.cpu_speed = 2;
  CHECK(simulate(file.workload.value(), shape).seconds.median == about((6.0 / 2) + 4));
}

TEST_CASE("with a price, cost counts whole nodes, the driver's too", "[cost]") {
  const auto amount = [](const std::string& cluster, const std::string& conf = "") {
    return predict({timed_stage("a", 4, 3600), conf, cluster}).cost.amount.value();
  };
  CHECK(amount("'node': {'cores': 5, 'price_per_hour': 10}") == about(10));
  CHECK(amount("'node': {'cores': 4, 'price_per_hour': 10}") == about(20));
  CHECK(amount("'deploy_mode': 'client', 'node': {'cores': 5, 'price_per_hour': 10}") == about(20));
  CHECK(amount("'node': {'cores': 4, 'price_per_hour': 10}", "'spark.master': 'local[4]'") == about(10));
  // Two executors hold a node of 16 cores for as long as they run, not a quarter of one.
  CHECK(amount("'node': {'cores': 16, 'price_per_hour': 10}", "'spark.dynamicAllocation.enabled': true") == about(10));
}

}  // namespace spillway
