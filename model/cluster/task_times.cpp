#include "model/cluster/task_times.h"

#include <algorithm>

#include "model/cluster/executor.h"

namespace spillway {

void TaskTimes::add(const TaskEnd& end) {
  Stage& stage = stages[end.set->stage];
  Task& task = stage.tasks[static_cast<std::size_t>(end.index)];
  const double seconds = end.seconds - end.node_wait_seconds;
  const double warm_up = std::min(end.warm_up_seconds.value_or(0), seconds);
  if (end.warm_up_seconds) stage.warm_up_seconds += (warm_up - stage.warm_up_seconds) / ++stage.warm_ups;
  task.seconds += static_cast<float>(seconds - warm_up);
  if (seconds <= 0) return;
  std::ranges::transform(end.work, task.node_load.begin(),
                         [&](double work) { return static_cast<float>(work / seconds); });
}

}  // namespace spillway
