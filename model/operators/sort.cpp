#include "model/operators/constants.h"
#include "model/operators/consumers/external_sorter.h"
#include "model/operators/task/operator_setup.h"

namespace spillway {

// Mirrors SortExec and UnsafeExternalRowSorter.
Running start(const Sort& sort, const Setup& setup) {
  const Estimate prefix = !sort.radix || setup.spec().read_by_key ? measured::kRepeatedPrefix : measured::kOwnPrefix;
  const ExternalSorter::Rules rules{.name = "sort",
                                    .initial_array = 16_B * setup.conf().sort_initial_buffer,
                                    .radix = sort.radix && setup.conf().sql_radix_sort,
                                    .record_bytes = setup.in().row_bytes + 4,
                                    .file = setup.spill_format(setup.in().row_bytes, 12, prefix),
                                    .force_spill_rows = setup.conf().force_spill_rows,
                                    .force_spill_size = setup.conf().force_spill_size};
  return ExternalSorter::sort(setup.task, rules, setup.in().count);
}

}  // namespace spillway
