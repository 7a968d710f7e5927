#include "tests/fuzz/fuzz.h"
#include "tests/support/memory_log.h"

namespace spillway {

/// Inference follows a run's positions without checking them.
void fuzz(std::string_view input) {
  const eventlog::ObservedRun run = eventlog::read_log_bytes(input, "log", {.limits = {.unpacked = 16_MiB}});
  for (const auto& [id, stage] : run.stages) {
    for (const auto& task : stage.tasks)
      require(task.executor < std::ssize(run.executors) && task.launch <= task.finish);
  }
  for (const auto& [id, execution] : run.executions) {
    for (const auto& plan : execution.plans) {
      for (std::size_t node = 0; node < plan.nodes.size(); ++node) {
        for (const std::size_t child : plan.nodes[node].children) require(node < child && child < plan.nodes.size());
      }
    }
  }
}

}  // namespace spillway
