#include "bench/jobs.h"

#include <fmt/format.h>

namespace spillway::bench {

std::string spilling_sorts(int stages, int tasks, int executors) {
  std::string list;
  for (int stage = 0; stage < stages; ++stage) {
    list += fmt::format(
        R"({}{{"read": {{"partitions": {}, "bytes": "{}g", "row_bytes": 200}}, "operators": [{{"op": "sort"}}], "after": [{}]}})",
        stage == 0 ? "" : ",", tasks, 5 * tasks, stage == 0 ? "" : std::to_string(stage - 1));
  }
  return fmt::format(R"({{"spillway": 1, "workload": {{"stages": [{}]}}, "conf":
          {{"spark.executor.memory": "33g", "spark.executor.cores": 5, "spark.executor.instances": {}}}}})",
                     list, executors);
}

std::string micro_batches(int batches) {
  std::string list;
  for (int batch = 0; batch < batches; ++batch) {
    list += fmt::format(R"({}{{"read": {{"partitions": 8, "bytes": "200m", "row_bytes": 200}}, "after": [{}]}},
        {{"read": {{"stages": [{}]}}, "operators": [{{"op": "aggregate", "groups": 10000}}]}})",
                        batch == 0 ? "" : ",", batch == 0 ? "" : std::to_string((2 * batch) - 1), 2 * batch);
  }
  return fmt::format(R"({{"spillway": 1, "workload": {{"stages": [{}]}}, "conf":
          {{"spark.executor.memory": "4g", "spark.executor.cores": 2, "spark.executor.instances": 4,
            "spark.sql.shuffle.partitions": 8, "spark.sql.adaptive.enabled": false}}}})",
                     list);
}

std::string daily_job(int number) {
  return fmt::format(R"({{"spillway": 1, "name": "job {}", "cluster": {{"manager": "kubernetes"}}, "conf":
          {{"spark.executor.memory": "{}g", "spark.executor.cores": {}, "spark.executor.instances": 20,
            "spark.dynamicAllocation.enabled": {}, "spark.dynamicAllocation.maxExecutors": 60,
            "spark.executor.memoryOverhead": "4g", "spark.sql.shuffle.partitions": 1000}},
        "workload": {{"executor_start_seconds": 15, "stages": [
          {{"read": {{"partitions": 1000, "bytes": "500g", "row_bytes": 200}}, "write": {{"shuffle": {{}}}},
            "task_seconds": {{"mean": 30, "spread": 0.2}}}},
          {{"read": {{"stages": [0]}}, "operators": [{{"op": "sort"}}], "task_seconds": {{"mean": 40, "spread": 0.2}}}}]}}}})",
                     number, 8 + (4 * (number % 5)), 2 + (number % 4), number % 2 == 0);
}

}  // namespace spillway::bench
