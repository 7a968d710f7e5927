#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "model/partitioning/shuffle_keys.h"
#include "tools/inference/constants.h"
#include "tools/inference/numbers.h"
#include "tools/inference/solve/fits.h"

namespace spillway::inference {
namespace {

double zipf_squares(double keys, double exponent) {
  return (1 + power_sum(1, keys, 2 * exponent)) / std::pow(1 + power_sum(1, keys, exponent), 2);
}

/// Hashing keys with shares s over n partitions gives each partition's share a variance of sum(s^2) / n. So the
/// variance tells how many equal keys would do the same.
void fit_common_keys(std::span<const double> rest, std::size_t independent, Keys& keys) {
  const double count = number(rest.size());
  const double rows = sum_of(rest);
  if (independent < 2 || rows <= 0) return;
  const double freedom = number(independent - 1);
  const double rows_per_key = squares_about(rows / count, rest) / freedom / (rows / count);
  const double noise = std::sqrt(2 / freedom);
  if (rows_per_key < 1 + (4 * noise)) return;  // as even as unique keys would be

  const double equal_keys = std::max(rows / rows_per_key, 1.0);
  const double factor = 1 + (1.5 * noise);
  keys.scaling = rows_per_key <= assumed::kNearUniqueRowsPerKey ? Scaling::with_rows : Scaling::fixed;
  const bool few_and_uneven = independent <= assumed::kFewPartitions && equal_keys <= assumed::kUnevenBelow * count;
  const bool beneath_hot_keys = !keys.hot.empty() && keys.scaling == Scaling::fixed;
  // Such keys are rarely equal: the next after the hot ones only just failed to stand out. Take three times as many,
  // with the Zipf exponent of that variance.
  const bool unequal = few_and_uneven || beneath_hot_keys;
  const double distinct = unequal ? std::ceil(assumed::kTailFactor * equal_keys) : equal_keys;
  while (unequal && keys.zipf < 1 && zipf_squares(distinct, keys.zipf) < 1 / equal_keys) keys.zipf += 0.0625;
  keys.distinct = to_digits({std::max(distinct / factor, 1.0), distinct * factor}, 3);
}

}  // namespace

Keys fit_keys(std::span<const double> partition_rows, std::size_t independent, Partitioning partitioning) {
  Keys keys;
  const double rows = sum_of(partition_rows);
  const bool hashed = partitioning == Partitioning::hash;
  if (rows <= 0 || partition_rows.size() < 2 || (!hashed && partitioning != Partitioning::range)) return keys;

  std::vector<std::size_t> falling(partition_rows.size());
  std::iota(falling.begin(), falling.end(), std::size_t{0});
  std::ranges::stable_sort(falling, std::greater{}, [&](std::size_t partition) { return partition_rows[partition]; });
  // The ordinary partitions: their middle, and their standard deviation as the lower half shows it.
  const std::size_t last = falling.size() - 1;
  const auto from_below = [&](std::size_t part) { return partition_rows[falling[last - (last / part)]]; };
  const double level = from_below(2);
  const double deviation = std::max(level - from_below(6), std::sqrt(level));

  const double least_excess = std::max(assumed::kDeviationsOfHotKey * deviation,
                                       (hashed ? assumed::kExcessOfHashedKey : assumed::kExcessOfRangeKey) * level);
  std::vector<double> rest{partition_rows.begin(), partition_rows.end()};
  double shares_left = 1;
  for (const std::size_t partition : falling) {
    const double size = partition_rows[partition];
    const double excess = size - level;
    if (excess <= least_excess || keys.hot.size() == assumed::kMostHotKeys) break;
    // An equal share of a coalesced task says nothing of where the keys are.
    const bool shared_out = (partition > 0 && partition_rows[partition - 1] == size) ||
                            (partition < last && partition_rows[partition + 1] == size);
    if (independent < partition_rows.size() && shared_out) continue;
    const double low = std::max(excess - (1.5 * deviation), excess / 2);
    // Trials draw on a logarithmic scale, whose middle this puts at the excess.
    const double high = hashed ? std::min(excess * excess / low, size) : size;
    HotKey key{to_digits({low / rows, std::min(high / rows, shares_left) * (1 - 1e-3)})};
    key.share.low = std::min(key.share.low, key.share.high);
    if (hashed) key.identity = SeenIn{static_cast<std::int64_t>(partition), std::ssize(partition_rows)};
    if (key.share.high <= 0) break;
    shares_left -= key.share.high;
    keys.hot.push_back(key);
    rest[partition] = level;
  }
  if (hashed) fit_common_keys(rest, std::min(independent, partition_rows.size() - keys.hot.size()), keys);
  return keys;
}

}  // namespace spillway::inference
