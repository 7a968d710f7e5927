#include <cmath>

#include "model/operators/consumers/external_sorter.h"
#include "model/operators/task/operator_setup.h"

namespace spillway {

// It holds its task's part of the pool memory that a run measured. Nothing shows how, so it fills pages and spills
// them.
Running start(const Unmodelled& unknown, const Setup& setup) {
  if (unknown.pool_bytes <= 0) return {};
  const StageWork& work = setup.work;
  const double mean = work.mean_bytes_read;
  const double share = (mean > 0 ? work.bytes_read(static_cast<std::size_t>(setup.partition)) / mean : 1) /
                       static_cast<double>(work.task_count());
  constexpr double kRecordBytes = 4096;  // large enough for the pointer array not to count
  const double records = std::ceil(unknown.pool_bytes * setup.task.datasets.scale * share / kRecordBytes);
  const ExternalSorter::Rules rules{.name = "operator that is not modelled",
                                    .initial_array = 1_KiB,
                                    .record_bytes = kRecordBytes,
                                    .file = setup.spill_format(kRecordBytes, 0, {})};
  return ExternalSorter::sort(setup.task, rules, Bytes::checked(records).count());
}

}  // namespace spillway
