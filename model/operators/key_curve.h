#pragma once

#include "model/workload/operator.h"

namespace spillway {

/// How many distinct keys turn up in a stretch of a task's rows. This is what fills an aggregation's map.
class KeyCurve {
 public:
  /// For scattered keys, `keys` are all those that a row may have. Otherwise they are the ones among the `rows`.
  KeyCurve(KeySpread spread, double rows, double keys);
  /// Keys of unequal frequency, whose count grows as the rows to the power `growth` (Heaps' law).
  static KeyCurve growing(double rows, double keys, double growth);

  /// Among any `rows` in a row.
  [[nodiscard]] double distinct(double rows) const;
  /// The rows it takes to meet that many keys; infinite if there are not so many.
  [[nodiscard]] double rows_for(double distinct) const;

 private:
  KeySpread spread_;
  double rows_;
  double keys_;
  double growth_ = 1;
};

/// The keys of unequal frequency in a `share` of some rows that have `keys` in all. At first each row brings a new one,
/// and later their count grows as the rows to the power `growth`.
double keys_in_share(double share, double rows, double keys, double growth);

/// The number of equally likely keys from which `rows` draws give `distinct` different ones.
double keys_behind(double rows, double distinct);

}  // namespace spillway
