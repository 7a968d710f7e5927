#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "model/config/bytes.h"

namespace spillway {

/// What memory or disk is used for.
enum class Use : std::size_t {
  // On the heap, whatever the job does.
  spark,
  collector,
  // In the pool.
  execution,
  storage,
  // On the heap, and tracked by no pool.
  user_state,
  large_record,
  collected_values,
  row_buffers,
  stream_state,
  broadcast,
  spill_buffers,
  io_buffers,
  rdd_objects,
  large_arrays,
  results,
  metadata,
  // In the container.
  heap,
  jvm_native,
  off_heap,
  direct_buffers,
  python,
  rocksdb,
  user_native,
  // On disk.
  spill_files,
  shuffle_files,
  cached_files,
};

inline constexpr std::array<std::string_view, 26> kUseNames{"Spark itself",
                                                            "collector's reserve",
                                                            "execution memory",
                                                            "storage memory",
                                                            "user state",
                                                            "one record",
                                                            "collected values",
                                                            "buffered rows",
                                                            "streaming state",
                                                            "broadcast values",
                                                            "spill buffers",
                                                            "I/O buffers",
                                                            "RDD objects",
                                                            "G1's loss to large arrays",
                                                            "task results",
                                                            "job metadata",
                                                            "heap",
                                                            "JVM native",
                                                            "off-heap pool",
                                                            "direct buffers",
                                                            "Python workers",
                                                            "RocksDB",
                                                            "user native memory",
                                                            "spill files",
                                                            "shuffle files",
                                                            "cached blocks"};

/// Bytes by use.
class Usage {
 public:
  Usage() = default;
  Usage(std::initializer_list<std::pair<Use, Bytes>> parts) {
    for (const auto& [use, bytes] : parts) add(use, bytes);
  }

  void add(Use use, Bytes bytes) {
    bytes_[static_cast<std::size_t>(use)] += bytes;
    total_ += bytes;
  }
  [[nodiscard]] Bytes operator[](Use use) const { return bytes_[static_cast<std::size_t>(use)]; }
  [[nodiscard]] Bytes total() const { return total_; }

 private:
  Bytes total_;
  std::array<Bytes, kUseNames.size()> bytes_{};
};

/// One reading of a resource against its limit.
struct Gauge {
  Usage parts;
  std::optional<Bytes> limit;
  Bytes error;  ///< the model's known error in the total
  std::optional<std::size_t> stage;

  [[nodiscard]] Bytes bytes() const { return parts.total(); }
  [[nodiscard]] bool over() const { return limit && bytes() > *limit; }
  [[nodiscard]] bool near() const { return limit && bytes() + error > *limit; }

  /// Orders readings from the most to the least comfortable.
  [[nodiscard]] static double load_of(Bytes bytes, std::optional<Bytes> limit) {
    constexpr double kNoLimit = 0x1p62;
    return bytes.real() / (limit ? limit->real() + 1 : kNoLimit);
  }
  [[nodiscard]] double load() const { return load_of(bytes(), limit); }

  void keep_worst(const Gauge& reading) {
    if (reading.load() > load()) *this = reading;
  }
};

enum class FailureKind {
  execution_oom,
  heap_oom,
  container_killed,
  python_oom,
  driver_oom,
  result_too_large,
  broadcast_too_large,
  disk_full,
  cannot_start,
};

/// A limit that was passed, or nearly.
struct Incident {
  FailureKind kind = FailureKind::heap_oom;
  Gauge reading;
  std::string_view what;  ///< the consumer or part at fault, where the kind does not say
};

/// The worst readings of a trial.
struct Gauges {
  Gauge heap;
  Gauge container;
  Gauge python;         ///< all the workers of an executor, by resident size
  Gauge python_worker;  ///< one worker's address space
  Gauge disk;
  Gauge execution;
  Gauge driver;
  Gauge driver_container;
  Gauge result;
  Gauge broadcast;
  int python_workers = 0;  ///< the most on one executor
};

}  // namespace spillway
