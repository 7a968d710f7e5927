#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "tools/inference/attribute/observations.h"

namespace spillway::inference {

/// What the joins, aggregations and scans of a run show of how many values its keys have.
class KeyCounts {
 public:
  explicit KeyCounts(const Observations& run);

  /// The distinct values of these columns among `rows`, where a join on them or an aggregation by them shows that.
  [[nodiscard]] std::optional<double> counted(std::span<const ColumnRef> keys, double rows) const;
  /// Less certain: a join's key is taken to refer to the rows of the smaller of its two tables.
  [[nodiscard]] std::optional<double> rows_referred_to(const ColumnRef& key) const;
  /// The smallest table that has one of these columns or is joined to it, and has about as many rows as there are
  /// keys. Empty if there is none.
  [[nodiscard]] std::string table_behind(const Row& columns, double keys) const;

 private:
  void add_join(const sparkplan::Join& join, double left_rows, double right_rows, double joined_rows);

  // Each is by the identity of columns.
  std::map<std::uint64_t, double> counted_;
  std::map<std::uint64_t, double> grouped_rows_;  ///< the most that an aggregation by them was given
  std::map<std::uint64_t, double> rows_referred_to_;
  std::map<std::uint64_t, Estimate> scanned_rows_;  ///< from the fewest that a filter kept to the most that were read
  std::map<std::uint64_t, std::map<std::uint64_t, const Column*>> joined_with_;
};

/// The column whose values it has, as `x` for `coalesce(x, 0)`.
ColumnRef values_behind(ColumnRef column);

/// Whether a count is so near to `rows` that each row can be taken to be another one.
inline bool is_about_all(double count, double rows) { return count >= 0.9 * rows; }

}  // namespace spillway::inference
