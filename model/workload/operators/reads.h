#pragma once

#include <cstdint>
#include <optional>

#include "model/config/bytes.h"
#include "model/workload/datasets.h"
#include "model/workload/operators/traits.h"

namespace spillway {

// The leaves of an operator tree.

/// A file scan, split by Spark's rule.
struct FileRead {
  std::int64_t count = 1;
  Bytes bytes;  ///< on disk
  Sizes sizes;  ///< of the files
  bool splittable = true;
  Volume volume;
  /// Rows of each task, used when the rule gives that many tasks: row groups and filters make them uneven.
  std::optional<KnownSizes> known_sizes;
  FileFormat format = FileFormat::parquet;
  std::optional<Estimate> decoded_row_bytes;  ///< in the reader's batches, where that is not the width of its rows
  std::optional<Bytes> split_size;  ///< of an Iceberg table, which is split by its own rule and not by Spark's

  [[nodiscard]] static OperatorTraits traits() {
    return {.name = "read", .word = "scan", .inputs = Inputs::none, .speed = {.emit = {100, 2}}};
  }
  UncertainSizes uncertain_sizes() {
    return decoded_row_bytes ? UncertainSizes{&*decoded_row_bytes} : UncertainSizes{};
  }
  friend void describe(auto& form, FileRead& read) {
    form.always("count", read.count, scenario::kPositiveInt);
    form.always("bytes", read.bytes);
    form.field("sizes", read, &FileRead::sizes);
    form.field("splittable", read, &FileRead::splittable);
    form.field("format", read, &FileRead::format);
    form.field("decoded_row_bytes", read, &FileRead::decoded_row_bytes, scenario::kWidth);
    form.field("split_size", read, &FileRead::split_size, scenario::kWidth);
    form.field("task_sizes", read, &FileRead::known_sizes);
  }
  friend Running start(const FileRead& read, const Setup& setup);
  friend bool operator==(const FileRead&, const FileRead&) = default;
};

/// A source whose task count the job fixes.
struct PartitionRead {
  std::int64_t count = 1;
  Sizes sizes;
  Volume volume;

  [[nodiscard]] static OperatorTraits traits() {
    return {.name = "read", .word = "read", .inputs = Inputs::none, .speed = {.emit = {100, 2}}};
  }
  friend void describe(auto& form, PartitionRead& read) {
    form.always("count", read.count, scenario::kPositiveInt);
    form.field("sizes", read, &PartitionRead::sizes);
  }
  friend bool operator==(const PartitionRead&, const PartitionRead&) = default;
};

struct ShuffleRead {
  DatasetIndex shuffle = 0;
  /// Each task reads one map's whole output, as after adaptive execution has made a join a broadcast join.
  bool by_map = false;

  [[nodiscard]] static OperatorTraits traits() {
    return {.name = "read", .inputs = Inputs::none, .speed = {.emit = {200, 0.3}}};
  }
  friend Running start(const ShuffleRead& read, const Setup& setup);
  friend bool operator==(const ShuffleRead&, const ShuffleRead&) = default;
};

struct CacheRead {
  DatasetIndex cache = 0;

  [[nodiscard]] static OperatorTraits traits() {
    return {.name = "read", .word = "read cache", .inputs = Inputs::none, .speed = {.emit = {30, 0.3}}};
  }
  friend Running start(const CacheRead& read, const Setup& setup);
  friend bool operator==(const CacheRead&, const CacheRead&) = default;
};

}  // namespace spillway
