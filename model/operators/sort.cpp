#include "model/operators/constants.h"
#include "model/operators/consumers/external_sorter.h"
#include "model/operators/task/running_operator.h"

namespace spillway {
namespace {

RecordOrder order_of(const Sort& sort, const Setup& setup) {
  const bool repeats = !sort.radix || setup.work.program().facts[setup.op].read_by_key;
  return {repeats ? measured::kRepeatedPrefix : measured::kOwnPrefix};
}

/// Mirrors SortExec and UnsafeExternalRowSorter.
class RunningSort final : public RunningOperator {
 public:
  RunningSort(const Sort& sort, const Setup& setup)
      : rows_{setup.in().count},
        sorter_{setup.task,
                {.name = "sort",
                 .initial_array = 16_B * setup.conf().sort_initial_buffer,
                 .radix = sort.radix && setup.conf().sql_radix_sort,
                 .record_bytes = setup.in().row_bytes + 4,
                 .file = setup.spill_format(setup.in().row_bytes, 12, order_of(sort, setup)),
                 .page = setup.task.page_size(),
                 .force_spill_rows = setup.conf().force_spill_rows,
                 .force_spill_size = setup.conf().force_spill_size}} {}

  sim::Routine open() override { return sorter_.open(); }
  sim::Routine consume() override {
    co_await sorter_.insert(rows_);
    sorter_.seal();
  }
  sim::Routine emit() override { return sorter_.read(); }
  [[nodiscard]] Bytes reported_peak() const override { return sorter_.peak(); }

 private:
  std::int64_t rows_;
  ExternalSorter sorter_;
};

}  // namespace

Running start(const Sort& sort, const Setup& setup) { return std::make_unique<RunningSort>(sort, setup); }

}  // namespace spillway
