#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "tools/inference/attribute/observations.h"

namespace spillway::inference {

/// What the plan and its row counts show of a column's values, where it leaves an operator.
struct ColumnValues {
  std::uint64_t variable = 0;  ///< equal for columns that decide each other, as a key and its text do
  std::uint64_t order = 0;     ///< equal for those of them that also sort alike
  /// The operator with the fewest rows that it has passed, such as the filter on a dimension table. Columns of one
  /// origin repeat together.
  Site origin;
  double origin_rows = 1;
  double table_rows = 1;  ///< before any filter
  double distinct = 1;
  bool counted = false;  ///< otherwise `distinct` is only an upper bound
};

/// Whether a count is so near to `rows` that each row can be taken to be another one.
inline bool is_about_all(double count, double rows) { return count >= 0.9 * rows; }

/// The values that one of several keys is taken to have, where only their combinations are counted.
inline double one_of_several_keys(double combinations) { return std::pow(combinations, 0.8); }

/// Follows each column from its source through the operators of a run.
class ColumnStatistics {
 public:
  explicit ColumnStatistics(const Observations& run);

  /// `column` is one that the operator or one before it in its stage gives, or an expression of such.
  [[nodiscard]] ColumnValues of(Site site, const sparkplan::Column& column) const;

  /// The distinct values of these columns together, where a join on them or an aggregation by them shows that.
  [[nodiscard]] std::optional<double> combinations(std::span<const sparkplan::ColumnRef> keys) const;
  /// The distinct values that these columns have together at `site`. Absent where only the rows bound them.
  [[nodiscard]] std::optional<Estimate> distinct(Site site, const sparkplan::Row& keys) const;
  /// Less certain: a join's key is taken to refer to the rows of the smaller of its two tables.
  [[nodiscard]] std::optional<double> rows_referred_to(const sparkplan::ColumnRef& key) const;

 private:
  using ByIdentity = std::unordered_map<std::uint64_t, ColumnValues>;

  void count_keys(const StageObservation& stage, const ObservedOperator& op);
  void add_operator(Site site);
  void equate_join_keys(Site site, const sparkplan::Join& join);
  [[nodiscard]] const ColumnValues* find(Site site, std::uint64_t identity) const;
  [[nodiscard]] ColumnValues first_seen(Site site, const sparkplan::Column& column) const;
  [[nodiscard]] ColumnValues evaluate(Site site, const sparkplan::Column& column, ByIdentity& parts) const;

  const Observations& run_;
  std::vector<std::vector<ByIdentity>> outputs_;  ///< by stage and operator
  std::unordered_map<std::uint64_t, double> combinations_;
  std::unordered_map<std::uint64_t, double> rows_referred_to_;
};

}  // namespace spillway::inference
