#include <algorithm>

#include "model/memory/measured.h"
#include "model/operators/task/operator_setup.h"

namespace spillway {
namespace {

/// Mirrors TakeOrderedAndProjectExec. Guava's selection lets copies of 2k rows gather before it drops the worse half.
/// No pool tracks them, and they never spill.
sim::Routine select_top(const TopK& top, Flow in, Task& task) {
  const double rows = std::min(in.rows, 2 * top.rows);
  const double copy = in.row_bytes + measured::kRowCopyOverhead;
  const Bytes gathered = Bytes::checked(rows * copy);
  const Bytes kept = Bytes::checked(std::min(in.rows, top.rows) * copy);

  co_await task.begin(Phase::consume);
  // Early, so that tasks which are a little out of step still meet at their peaks.
  co_await task.reach(rows / in.rows / 2);
  task.hold(Use::row_buffers, gathered);

  co_await task.begin(Phase::emit);
  task.drop(Use::row_buffers, gathered - kept);
  co_await task.reach(1);
  task.drop(Use::row_buffers, kept);
}

}  // namespace

Running start(const TopK& top, const Setup& setup) {
  if (setup.in().count == 0) return {};
  if (top.rows < static_cast<double>(setup.conf().top_k_threshold))
    return select_top(top, setup.in().flow(), setup.task);
  // Spark plans a full sort and a limit. Differs from Spark: the sort is in these tasks, not behind a range shuffle.
  const ShuffleRead* read = shuffle_beneath(*setup.work.program.stage, setup.spec());
  const bool merges =
      read != nullptr && setup.task.datasets.workload.shuffles[read->shuffle].partitioning == Partitioning::single;
  return merges ? Running{} : start(Sort{.radix = false}, setup);
}

}  // namespace spillway
