#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "model/workload/keys.h"
#include "model/workload/sizes.h"

namespace spillway {

/// Positions in the vectors of Workload, and in a stage's operators.
using StageIndex = std::size_t;
using DatasetIndex = std::size_t;
using OperatorIndex = std::size_t;

/// Compressed over uncompressed size where nothing is known: typical of lz4 on rows.
inline constexpr double kDefaultCompression = 0.4;

/// An amount of rows at scale 1.
struct Volume {
  double rows = 0;
  Estimate row_bytes = 100;  ///< the mean size of an UnsafeRow, or of a serialised RDD record
  Scaling scaling = Scaling::with_rows;
  std::string source;  ///< the table that these rows come from, for --scale NAME=X
  friend bool operator==(const Volume&, const Volume&) = default;
};

enum class FileFormat {
  parquet,
  orc,
  text,  ///< or any other that is read and written row by row, such as CSV, JSON and Avro
};
inline ValueNames value_names(FileFormat) { return {"parquet", "orc", "text"}; }

enum class Partitioning { hash, range, round_robin, single };
inline ValueNames value_names(Partitioning) { return {"hash", "range", "round_robin", "single"}; }

/// Who writes a shuffle's records, which decides the writer.
enum class ShuffleApi { sql, rdd, rdd_combining };
inline ValueNames value_names(ShuffleApi) { return {"sql", "rdd", "rdd_combining"}; }

/// Who asked for a shuffle, which decides what adaptive execution may do to it.
enum class ShuffleOrigin {
  planner,      ///< a join, an aggregation or a sort needs it
  repartition,  ///< the job's own repartition
  rebalance,    ///< the REBALANCE hint
};
inline ValueNames value_names(ShuffleOrigin) { return {"planner", "repartition", "rebalance"}; }

/// The partition sizes of a shuffle under one partition count.
struct KnownSizes {
  std::int64_t count = 0;  ///< 0: under any count
  Sizes sizes;
  friend bool operator==(const KnownSizes&, const KnownSizes&) = default;
};

struct Shuffle {
  std::string name;
  std::optional<StageIndex> producer;  ///< absent when the map side is of no interest
  Volume volume;                       ///< only without a producer, which otherwise decides it
  std::int64_t maps = 0;               ///< only without a producer; 0: one for each 128 MiB
  ShuffleApi api = ShuffleApi::sql;
  Partitioning partitioning = Partitioning::hash;
  /// A count that the job fixes, which is never coalesced. Absent: spark.sql.shuffle.partitions, or for an RDD
  /// spark.default.parallelism and then the number of maps.
  std::optional<std::int64_t> partitions;
  Keys keys;
  /// Used in place of `keys` to size the partitions when the count matches.
  std::optional<KnownSizes> known_sizes;
  /// Each key is spread over this many. The other side of a join is replicated as often.
  int salt = 1;
  /// Bytes written, with spark.shuffle.compress on, over the rows' size in memory.
  double compression = kDefaultCompression;
  /// For an RDD that combines on the map side: the heap that a record adds to the combining map.
  Estimate object_bytes = 0;
  Estimate rows_per_key = 1;  ///< and the records of one map task that it combines into one
  ShuffleOrigin origin = ShuffleOrigin::planner;
  /// In place of `compression` for a task whose aggregation spilled, and so gives its groups sorted.
  std::optional<double> compression_after_spill;

  friend void describe(auto& form, Shuffle& shuffle) {
    if (!shuffle.producer) form.field("maps", shuffle, &Shuffle::maps, scenario::between(0, scenario::kMaxInt));
    form.field("api", shuffle, &Shuffle::api);
    form.field("partitioning", shuffle, &Shuffle::partitioning);
    form.field("partitions", shuffle, &Shuffle::partitions, scenario::kPositiveInt);
    form.field("origin", shuffle, &Shuffle::origin);
    form.field("keys", shuffle, &Shuffle::keys);
    form.field("sizes", shuffle, &Shuffle::known_sizes);
    form.field("salt", shuffle, &Shuffle::salt, scenario::between(1, 1e6));
    form.field("compression", shuffle, &Shuffle::compression, scenario::kCompression);
    form.field("compression_after_spill", shuffle, &Shuffle::compression_after_spill, scenario::kCompression);
    form.field("object_bytes", shuffle, &Shuffle::object_bytes, scenario::kSize);
    form.field("rows_per_key", shuffle, &Shuffle::rows_per_key, scenario::kAtLeastOne);
  }
  friend bool operator==(const Shuffle&, const Shuffle&) = default;
};

/// How a hash table finds its rows.
struct HashKey {
  bool packed = false;  ///< integer keys of at most 8 bytes in all, which use LongToUnsafeRowMap
  double bytes = 16;    ///< otherwise, the size of the key as a row
  double rows_per_key = 1;
  /// What the index of a packed broadcast takes for each key: 8 when the keys have no gaps. Absent: hashed slots.
  std::optional<double> index_bytes;

  friend void describe(auto& form, HashKey& key) {
    form.field("packed", key, &HashKey::packed);
    form.field("bytes", key, &HashKey::bytes, scenario::kSize);
    form.field("rows_per_key", key, &HashKey::rows_per_key, scenario::kAtLeastOne);
    form.field("index_bytes", key, &HashKey::index_bytes, scenario::kSize);
  }
  friend bool operator==(const HashKey&, const HashKey&) = default;
};

struct Broadcast {
  std::string name;
  std::optional<StageIndex> producer;
  Volume volume;  ///< only without a producer
  HashKey key;
  double compression = kDefaultCompression;
  bool hashed = true;                         ///< otherwise a plain array of rows, for a nested-loop join
  std::optional<Estimate> spill_compression;  ///< of its rows, where a merge join sorts them in its place

  friend void describe(auto& form, Broadcast& broadcast) {
    form.field("hashed", broadcast, &Broadcast::hashed);
    form.field("key", broadcast, &Broadcast::key);
    form.field("compression", broadcast, &Broadcast::compression, scenario::kCompression);
    form.field("spill_compression", broadcast, &Broadcast::spill_compression, scenario::kCompression);
  }
  friend bool operator==(const Broadcast&, const Broadcast&) = default;
};

struct StorageLevel {
  bool memory = true;
  bool disk = true;
  bool serialized = false;
  bool off_heap = false;
  int replicas = 1;
  friend bool operator==(const StorageLevel&, const StorageLevel&) = default;
};

/// A persisted Dataset or RDD, with one block for each task of its producer.
struct Cache {
  std::string name;
  StageIndex producer = 0;
  OperatorIndex stored_by = 0;  ///< the CacheStore in that stage; its subtree recomputes a lost block
  StorageLevel level;
  bool columnar = true;                      ///< a Dataset's column batches, rather than an RDD's records
  std::optional<Estimate> stored_row_bytes;  ///< what a row takes in a block; absent: its size in memory
  std::optional<StageIndex> unpersist_after;

  friend void describe(auto& form, Cache& cache) {
    form.field("level", cache, &Cache::level);
    form.field("columnar", cache, &Cache::columnar);
    form.field("stored_row_bytes", cache, &Cache::stored_row_bytes, scenario::kWidth);
  }
  friend bool operator==(const Cache&, const Cache&) = default;
};

}  // namespace spillway
