#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/workload/estimate.h"
#include "model/workload/value_rule.h"

namespace spillway {

struct NullKey {
  friend bool operator==(const NullKey&, const NullKey&) = default;
};

/// What a log shows of a key's hash: its remainder under one partition count.
struct SeenIn {
  std::int64_t partition = 0;
  std::int64_t of = 1;
  friend bool operator==(const SeenIn&, const SeenIn&) = default;
};

/// Where a key goes. A value is placed by Spark's hash. With nothing known (monostate) the place is drawn, and the
/// n-th such key of each side of a join is the same key.
using KeyIdentity = std::variant<std::monostate, NullKey, std::int32_t, std::int64_t, std::string, SeenIn>;

struct HotKey {
  Estimate share;  ///< of the shuffle's rows
  KeyIdentity identity;
  friend bool operator==(const HotKey&, const HotKey&) = default;
};

/// How a count of keys grows.
struct KeyGrowth {
  std::string table;     ///< whose rows they identify, and with which they grow; empty: with the rows that carry them
  Estimate power = 1;    ///< of the growth of those rows; from 0 to 1 where the keys may as well be a fixed set
  bool assumed = false;  ///< nothing shows whether they are fixed or grow, so some trials take the other answer

  friend void describe(auto& form, KeyGrowth& growth) {
    form.field("table", growth, &KeyGrowth::table);
    form.field("power", growth, &KeyGrowth::power, scenario::between(0, 2));
    form.field("assumed", growth, &KeyGrowth::assumed);
  }
  friend bool operator==(const KeyGrowth&, const KeyGrowth&) = default;
};

/// How a shuffle's rows fall on keys: the hot keys, and the rest over `distinct` keys.
struct Keys {
  std::optional<Estimate> distinct;  ///< absent: every row has its own key
  double zipf = 0;                   ///< the exponent; 0 is even
  Scaling scaling = Scaling::fixed;  ///< of `distinct`
  std::vector<HotKey> hot;
  KeyGrowth growth;

  friend void describe(auto& form, Keys& keys) {
    form.field("distinct", keys, &Keys::distinct);
    // A count is written with its scaling, which the reader would otherwise derive.
    keys.distinct ? form.always("scaling", keys.scaling) : form.field("scaling", keys, &Keys::scaling);
    form.field("grows_with", keys, &Keys::growth);
    form.field("zipf", keys, &Keys::zipf, scenario::between(0, 100));
    form.field("hot", keys, &Keys::hot);
  }
  friend bool operator==(const Keys&, const Keys&) = default;
};

}  // namespace spillway
