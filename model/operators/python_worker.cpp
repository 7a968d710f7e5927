#include <algorithm>
#include <cmath>

#include "model/memory/byte_math.h"
#include "model/memory/measured.h"
#include "model/operators/task/running_operator.h"

namespace spillway {
namespace {

/// The rows that a worker has in hand at once.
double python_batch_bytes(const Python& python, const Setup& setup) {
  constexpr double kPickledBatchRows = 100;
  const Rows& in = setup.in();
  const double row_bytes = python.sent_row_bytes.value_or(std::max(in.row_bytes, setup.out().row_bytes));
  if (python.mode == PythonMode::groups) return static_cast<double>(in.largest_key) * row_bytes;
  if (python.mode == PythonMode::rows) return std::min(in.flow().rows, kPickledBatchRows) * row_bytes;
  const std::int64_t most = setup.conf().arrow_batch_rows;
  const double batch = static_cast<double>(most > 0 ? std::min(most, in.count) : in.count) * row_bytes;
  return std::min(batch, setup.conf().arrow_batch_size.real());
}

/// No log names the version of pandas, so strings span both ways of holding them. Groups measured half as much as
/// batches.
Estimate copies_in_worker(const Python& python, double row_bytes) {
  constexpr double kNarrowString = 44;
  const bool groups = python.mode == PythonMode::groups;
  const double in_arrow = groups ? measured::kGroupCopies : measured::kBatchCopies;
  if (!python.strings || python.mode == PythonMode::rows) return in_arrow;
  const double narrowness = std::min(kNarrowString / python.sent_row_bytes.value_or(row_bytes), 1.0);
  const double as_objects =
      std::lerp(measured::kBatchCopiesOfWideStrings, measured::kBatchCopiesOfNarrowStrings, narrowness);
  return {in_arrow, groups ? as_objects / 2 : as_objects};
}

/// The Python process beside a task. It is outside the JVM and inside the container, and keeps its size when reused.
class PythonWorker final : public RunningOperator {
 public:
  PythonWorker(const Python& python, const Setup& setup)
      : task_{&setup.task},
        queue_{"Python input queue", setup.task.executor().page_mode()},
        queues_{python.queues_input} {
    task_->memory().add(queue_);
    const bool pandas = python.mode != PythonMode::rows;
    batch_ = Bytes::checked(python_batch_bytes(python, setup));
    if (python.worker_bytes) {
      resident_ = Bytes::checked(std::max(python.worker_bytes->at(setup.quantiles().size), 0.0));
      return;
    }
    const double copies = copies_in_worker(python, setup.in().row_bytes).at(setup.quantiles().keys);
    // A run that finished under a cap shows less address space than was modelled, and not less resident memory.
    const Bytes extra = Bytes::checked(python.extra_bytes.at(setup.quantiles().size));
    resident_ =
        (pandas ? measured::kPandasWorker : measured::kPlainWorker) + share_of(batch_, copies) + std::max(extra, 0_B);
    untouched_ = (pandas ? measured::kPandasUntouched : measured::kPlainUntouched) + std::min(extra, 0_B);
    const bool groups = python.mode == PythonMode::groups;
    if (pandas) arrow_buffers_ = share_of(batch_, groups ? measured::kDirectGroupCopies : measured::kDirectBatchCopies);
  }

  sim::Routine open() override {
    ExecutorMemory& executor = task_->executor();
    TaskFailure failure{TaskFailure::Kind::python_oom, "a Python worker"};
    Gauge& address_space = failure.reading;
    address_space.parts[Use::python] = resident_ + untouched_;
    address_space.limit = executor.layout().python_worker_limit;
    address_space.error = share_of(address_space.bytes(), measured::kUntrackedError);
    address_space.stage = task_->stage();
    executor.worst().python_worker.keep_worst(address_space);

    const bool refused = address_space.over();
    executor.size_python_worker(task_->host().slot, refused ? std::min(resident_, *address_space.limit) : resident_);
    task_->hold(Use::direct_buffers, arrow_buffers_);
    task_->observe();
    if (refused) co_await task_->fail(failure);
  }

  // Mirrors HybridRowQueue, which holds a page for the rows that await results, or uses the disk if it gets none.
  sim::Routine emit() override {
    if (!queues_) co_return;
    co_await task_->acquire(queue_, task_->page_size());
    co_await task_->reach(1);
    task_->release(queue_, queue_.used());
  }

  void close() override {
    if (!task_->conf().consumers.python_worker_reuse) task_->executor().size_python_worker(task_->host().slot, 0_B);
  }

 private:
  TaskContext* task_;
  MemoryConsumer queue_;
  bool queues_;
  Bytes batch_;
  Bytes resident_;
  Bytes untouched_;
  Bytes arrow_buffers_;
};

}  // namespace

Running start(const Python& python, const Setup& setup) { return std::make_unique<PythonWorker>(python, setup); }

}  // namespace spillway
