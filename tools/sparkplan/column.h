#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace spillway::sparkplan {

/// As much of a Spark SQL type as decides a value's size and how it sorts.
struct DataType {
  enum class Kind {
    unknown,
    numeric,  ///< the result of arithmetic on unknown types, which may be a wide decimal
    integer,  ///< of at most four bytes
    bigint,
    other_fixed,  ///< floating point, boolean, date or timestamp
    decimal,
    string,
    nested,
  };
  Kind kind = Kind::unknown;
  int precision = 0;  ///< of a decimal; of a literal, its length
  int scale = 0;
  double variable_bytes = 0;  ///< beyond its slot in an UnsafeRow
  bool size_known = false;    ///< otherwise `variable_bytes` is what is usual
  bool size_near = false;     ///< text made of literals and printed numbers, which is within a word or so of that

  /// A type as Spark prints it, such as `decimal(7,2)`.
  static DataType named(std::string_view type);
  static DataType of(Kind kind);
  static DataType decimal(int precision, int scale);

  [[nodiscard]] bool is_wide_decimal() const { return kind == Kind::decimal && variable_bytes > 0; }
  /// Whether a value lies whole in its 8-byte slot; absent when that is not known.
  [[nodiscard]] std::optional<bool> fits_slot() const;
};

/// A table is taken to span about ten years.
inline constexpr double kYearsOfTable = 10;

struct Column;
using ColumnRef = std::shared_ptr<const Column>;
using Row = std::vector<ColumnRef>;

/// Values that flow through a plan. Renaming a column does not make a new one.
struct Column {
  enum class Origin {
    read,        ///< by a scan, or from somewhere that the plan does not show
    constant,    ///< a literal
    computed,    ///< from `sources`, row by row
    picked,      ///< values of its one source, or others of their size, as by `max` or `upper`
    packed,      ///< a struct of `sources`
    hashed,      ///< a hash of `sources`, or a random number
    aggregated,  ///< over a group of `sources`
    counted,     ///< a group's count, or a flag
    collected,   ///< all of a group's values, or a sketch of them
    stacked,     ///< the rows of each source in turn, as by a union. A null source stands for nulls.
  };
  std::string name;
  DataType type;
  Origin origin = Origin::read;
  Row sources;
  std::string table;  ///< of a column that a scan reads
  /// Equal for the same column of a table, or the same expression of such, in any query of any run.
  std::uint64_t identity = 0;
  /// The most distinct values that its expression can give, as `x % 10` gives ten.
  double most_values = std::numeric_limits<double>::infinity();
  double literal = 0;  ///< of a constant that is a whole number

  /// Whether each of its values follows from those of its sources in the same row.
  [[nodiscard]] bool is_by_row() const {
    return origin == Origin::computed || origin == Origin::picked || origin == Origin::packed ||
           origin == Origin::hashed;
  }
};

/// The size of an UnsafeRow of these columns, by their types alone.
double usual_row_bytes(const Row& row);

/// `definition` tells it from other columns with the same sources.
ColumnRef make_column(Column column, std::string_view definition);

}  // namespace spillway::sparkplan
