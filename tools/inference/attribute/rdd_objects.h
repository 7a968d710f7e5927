#pragma once

#include <optional>

#include "tools/inference/attribute/observations.h"

// The size of the objects in an RDD's map or sorter. A task's peak and its spill are Spark's estimates of them. Each
// function gives nothing for a stage that reports neither.

namespace spillway::inference {

struct HeldRecords {
  const LoggedStage& stage;
  double records = 0;           ///< that went into it
  bool beside_another = false;  ///< the stage has a second map, which takes half of what it reports
};

/// Of a shuffle's writer, which may combine the records of a key.
std::optional<RddObjects> written_objects(const HeldRecords& held);
/// Of sortByKey.
std::optional<RddObjects> sorted_objects(const HeldRecords& held);
/// Of groupByKey and cogroup, which keep every value.
std::optional<RddObjects> grouped_objects(const HeldRecords& held);
/// Of reduceByKey and the like, which keep one value for each key of a shuffle that so many maps have combined.
std::optional<RddObjects> reduced_objects(const HeldRecords& held, const ObservedShuffle& shuffle, std::size_t maps);

}  // namespace spillway::inference
