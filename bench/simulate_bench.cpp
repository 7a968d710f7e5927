#include "bench/allocations.h"
#include "bench/jobs.h"
#include "bench/measure.h"
#include "tools/planning/evaluate.h"
#include "tools/planning/parallel.h"
#include "tools/scenario/scenario.h"

namespace spillway::bench {
namespace {

scenario::Scenario parsed_sorts(int stages, int tasks, int executors) {
  return scenario::parse_scenario(spilling_sorts(stages, tasks, executors), "benchmark");
}

void add_trial(const std::string& name, int stages, int tasks, int executors) {
  add(name, [=](benchmark::State& state) {
    const scenario::Scenario job = parsed_sorts(stages, tasks, executors);
    while (state.KeepRunning()) {
      if (simulate(*job.workload, job.shape, {.trials = 1}).verdict != Verdict::spills) state.SkipWithError("no spill");
    }
  });
}

void bytes_per_task(benchmark::State& state) {
  constexpr int kTasks = 20000;
  const scenario::Scenario job = parsed_sorts(1, kTasks, 30);
  while (state.KeepRunning()) {
    const Allocations taken = allocations_of([&] { simulate(*job.workload, job.shape, {.trials = 1}); });
    state.counters["bytes"] = static_cast<double>(taken.peak_bytes) / kTasks;
  }
}

void add_grid(const std::string& name, int threads) {
  add(name, [=](benchmark::State& state) {
    const scenario::Scenario job = parsed_sorts(1, 2000, 30);
    std::vector<Shape> shapes;
    for (const char* memory : {"16g", "24g", "33g", "48g"}) {
      for (const char* cores : {"2", "4", "5", "8"}) {
        shapes.push_back(
            with_overrides(job.shape, {{"spark.executor.memory", memory}, {"spark.executor.cores", cores}}));
      }
    }
    const SimulationOptions options{.trials = 5, .for_each = planning::parallel_for_each(threads)};
    const auto predict = [&](std::size_t index) { simulate(*job.workload, shapes[index], options); };
    while (state.KeepRunning()) planning::for_each_index(options, shapes.size(), predict);
  });
}

}  // namespace

void add_simulation_benchmarks() {
  add_trial("tasks", 1, 200000, 30);
  add_trial("tasks_tenth", 1, 20000, 30);
  add_trial("stages", 10000, 5, 1);
  add_trial("stages_tenth", 1000, 5, 1);
  add_trial("executors", 1, 100000, 10000);
  add_trial("executors_tenth", 1, 10000, 1000);
  add_trial("executors_hundredth", 1, 1000, 100);
  add("task_memory", bytes_per_task);
  add_grid("one_thread", 1);
  add_grid("two_threads", 2);
}

}  // namespace spillway::bench
