#pragma once

#include <vector>

#include "model/partitioning/stage_tasks.h"

namespace spillway {

struct ShuffleTasks {
  std::vector<std::vector<Slice>> slices;  ///< by operator and then by task; none for what is not a shuffle's read
  int skewed_partitions = 0;
};

/// The tasks of the shuffle reads among a stage's operators, after salting, skew splitting and coalescing.
ShuffleTasks plan_shuffle_reads(const std::vector<Operator>& operators, const PartitioningInput& input);

}  // namespace spillway
