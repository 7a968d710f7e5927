#include <algorithm>
#include <cmath>
#include <string>

#include "model/operators/constants.h"
#include "model/operators/task/operator_setup.h"

namespace spillway {
namespace {

/// The rows that a worker has in hand at once.
double python_batch_bytes(const Python& python, const Setup& setup) {
  const Rows& in = setup.in();
  const double row_bytes = python.sent_row_bytes.value_or(std::max(in.row_bytes, setup.out().row_bytes));
  if (python.mode == PythonMode::groups) return static_cast<double>(in.largest_key) * row_bytes;
  if (python.mode == PythonMode::rows) return std::min(in.flow().rows, spark::kPickledBatchRows) * row_bytes;
  const std::int64_t most = setup.conf().arrow_batch_rows;
  const double batch = static_cast<double>(most > 0 ? std::min(most, in.count) : in.count) * row_bytes;
  return std::min(batch, setup.conf().arrow_batch_size.real());
}

/// No log names the version of pandas, so strings span both ways of holding them. Groups measured half as much as
/// batches.
Estimate copies_in_worker(const Python& python, double row_bytes) {
  const bool groups = python.mode == PythonMode::groups;
  const double in_arrow = groups ? measured::kGroupCopies : measured::kBatchCopies;
  if (!python.strings || python.mode == PythonMode::rows) return in_arrow;
  const double narrowness = std::min(measured::kNarrowStringRow / python.sent_row_bytes.value_or(row_bytes), 1.0);
  const double as_objects =
      std::lerp(measured::kBatchCopiesOfWideStrings, measured::kBatchCopiesOfNarrowStrings, narrowness);
  return {in_arrow, groups ? as_objects / 2 : as_objects};
}

/// Gives the worker of the task's slot at least that size, or with 0 ends it.
void size_worker(Task& task, Bytes resident) {
  ExecutorMemory& executor = task.executor;
  const std::string slot = std::to_string(task.host.slot);
  const Bytes before = executor.held(Use::python, slot);
  if (resident > 0_B && resident <= before) return;
  executor.resize(Use::python, "daemon", measured::kPythonDaemon);
  executor.resize(Use::python, slot, resident);
  executor.python_workers += (resident > 0_B ? 1 : 0) - (before > 0_B ? 1 : 0);
  executor.worst.python_workers = std::max(executor.worst.python_workers, executor.python_workers);
}

/// The Python process beside a task. It is outside the JVM and inside the container, and keeps its size when reused.
sim::Routine run_worker(const Python& python, const Setup& setup) {
  Task& task = setup.task;
  ExecutorMemory& executor = task.executor;
  MemoryConsumer queue{task, "Python input queue"};
  Bytes resident;
  Bytes untouched;
  Bytes arrow_buffers;
  if (python.worker_bytes) {
    resident = Bytes::checked(std::max(setup.drawn(*python.worker_bytes), 0.0));
  } else {
    const bool pandas = python.mode != PythonMode::rows;
    const Bytes batch = Bytes::checked(python_batch_bytes(python, setup));
    const double copies = copies_in_worker(python, setup.in().row_bytes).at(setup.quantiles().keys);
    // A run that finished under a cap shows less address space than was modelled, and not less resident memory.
    const Bytes extra = Bytes::checked(setup.drawn(python.extra_bytes));
    resident =
        (pandas ? measured::kPandasWorker : measured::kPlainWorker) + share_of(batch, copies) + std::max(extra, 0_B);
    untouched = (pandas ? measured::kPandasUntouched : measured::kPlainUntouched) + std::min(extra, 0_B);
    const bool groups = python.mode == PythonMode::groups;
    if (pandas) arrow_buffers = share_of(batch, groups ? measured::kDirectGroupCopies : measured::kDirectBatchCopies);
  }
  const AtExit end_worker{[&] {
    if (!setup.conf().python_worker_reuse) size_worker(task, 0_B);
  }};

  co_await task.begin(Phase::open);
  const Gauge address_space{{{Use::python, resident + untouched}},
                            executor.layout.python_worker_limit,
                            share_of(resident + untouched, measured::kUntrackedError),
                            task.stage};
  executor.worst.python_worker.keep_worst(address_space);
  size_worker(task, address_space.over() ? std::min(resident, *address_space.limit) : resident);
  task.hold(Use::direct_buffers, arrow_buffers);
  task.observe();
  if (address_space.over()) co_await task.fail(FailureKind::python_oom, address_space, "a Python worker");

  // Mirrors HybridRowQueue, which holds a page for the rows that await results, or uses the disk if it gets none.
  if (python.queues_input) {
    co_await task.begin(Phase::emit);
    co_await queue.acquire(task.executor.layout.page);
    co_await task.reach(1);
    queue.release(queue.used());
  }
  co_await task.begin(Phase::end);
}

}  // namespace

Running start(const Python& python, const Setup& setup) { return run_worker(python, setup); }

}  // namespace spillway
