#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/workload/operator.h"
#include "tools/sparkplan/functions.h"

namespace spillway::sparkplan {

// The kinds of node in a bound plan. One kind stands for all of Spark's operators that treat rows and memory alike.

struct Scan {
  enum class Of {
    files,
    rdd,
    rows,     ///< a source that is known to hold no more than a few rows at a time
    unknown,  ///< any other
  };
  Of source = Of::unknown;
  std::string table;   ///< its name in the catalog, or the end of its path; empty for generated rows
  std::string format;  ///< in lower case
  bool iceberg = false;
  bool bucketed = false;    ///< it has a task for each bucket
  bool filtered = false;    ///< it may drop records before it counts them
  bool compressed = false;  ///< the names of its files say so

  [[nodiscard]] bool is_columnar() const { return format == "parquet" || format == "orc"; }
};

/// Its input, if the plan shows one, is the plan that fills the cache.
struct CacheScan {};

/// Writes a shuffle. Each of its readers is a ShuffleReader.
struct Exchange {
  Partitioning partitioning = Partitioning::single;
  std::optional<std::int64_t> partitions;
  Row keys;
  std::optional<ShuffleOrigin> origin;  ///< absent before Spark 3.1, which does not say
  bool count_given = false;             ///< by the job, as in repartition(n)
};

struct ShuffleReader {
  bool local = false;   ///< reads by map, for a join that adaptive execution made a broadcast join
  bool skewed = false;  ///< some partitions were split
};

struct BroadcastExchange {
  bool hashed = true;  ///< otherwise a plain array of rows
  bool packed = true;  ///< its keys are integers that fit one bigint
  Row keys;
};

/// A query of its own, whose result a node uses.
struct Subquery {};

/// Passes on some or all of its rows as they are.
struct Filter {};

/// Gives other columns, and perhaps more rows.
struct Project {};

/// Runs the job's own JVM code on rows or objects.
struct UserFunction {};

struct Limit {
  std::int64_t rows = 0;  ///< of each task
  bool sorts = false;     ///< TakeOrderedAndProject
  bool merges = false;    ///< the rows of the tasks that ran it before
};

struct Union {};

struct Coalesce {};

struct Sort {
  Row keys;

  /// Whether Spark may sort by the prefix alone. Most keys of unknown type are numbers.
  [[nodiscard]] bool by_radix() const { return keys.size() == 1 && keys.front()->type.fits_slot().value_or(true); }
};

struct Aggregate {
  enum class Strategy { hash, object_hash, sort };
  Strategy strategy = Strategy::hash;
  Row keys;
  Row buffer;
  std::vector<Retains> functions;
  bool gives_buffers = false;  ///< no function is finished here; true too without any function
  bool takes_buffers = false;  ///< none starts here from the rows' own values; true too without any

  [[nodiscard]] bool any_retains(Retains kept) const { return std::ranges::count(functions, kept) > 0; }
  /// Whether a group's buffer grows with its rows.
  [[nodiscard]] bool collects() const { return std::ranges::any_of(functions, grows_with_rows); }
  /// Whether its groups take memory. Sorted rows need one buffer at a time, which counts only if it grows.
  [[nodiscard]] bool holds_groups() const { return strategy != Strategy::sort || collects(); }
};

struct Join {
  enum class Strategy { merge, shuffled_hash, broadcast_hash, nested_loop, cartesian };
  Strategy strategy = Strategy::merge;
  JoinType type = JoinType::inner;
  Side build = Side::right;
  Row left_keys;
  Row right_keys;
  bool has_condition = false;  ///< beyond equal keys
  bool null_aware = false;     ///< NOT IN
  bool skewed = false;         ///< adaptive execution split some of its partitions

  [[nodiscard]] bool broadcasts() const {
    return strategy == Strategy::broadcast_hash || strategy == Strategy::nested_loop;
  }
};

struct Window {
  /// A function over it whose buffer grows.
  struct Collection {
    ColumnRef values;
    Retains retains = Retains::all_values;
    std::optional<std::int64_t> frame_rows;  ///< absent: up to a whole partition
  };
  Row results;
  bool partitioned = true;
  std::vector<Collection> collected;
  double sliding_rows = 0;  ///< in its ROWS frames that have two bounds
  int sliding_ranges = 0;   ///< RANGE frames that have two bounds
};

/// A streaming operator with a state store.
struct Stateful {
  enum class Keeps {
    keys,            ///< a deduplication
    rows,            ///< an aggregation's groups or sessions
    both_sides,      ///< a join
    objects,         ///< whatever the job's JVM function puts there
    python_objects,  ///< or its Python function
  };
  Keeps keeps = Keeps::rows;
  std::string store;  ///< the same in each batch. It holds the checkpoint's address, so it is never shown
  Row keys;
};

struct Python {
  PythonMode mode = PythonMode::batches;
  bool adds_columns = false;  ///< it is sent its arguments only, and its input waits for the results
};

/// The root of a query that writes a table or feeds a sink.
struct Write {
  std::optional<FileFormat> format;      ///< absent unless it is known to write files
  std::optional<Row> partition_columns;  ///< absent where the node does not list them
  std::int64_t buckets = 0;
  bool sorts_buckets = false;
  bool may_fan_out = false;  ///< given unsorted rows, it keeps a file open for each partition of the table
};

/// An operator whose memory is not known.
struct Unknown {};

using NodeKind =
    std::variant<Unknown, Scan, CacheScan, Exchange, ShuffleReader, BroadcastExchange, Subquery, Filter, Project,
                 UserFunction, Limit, Union, Coalesce, Sort, Aggregate, Join, Window, Python, Write, Stateful>;

}  // namespace spillway::sparkplan
