#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "model/partitioning/limits.h"
#include "model/partitioning/shuffle_keys.h"
#include "model/partitioning/size_distribution.h"

namespace spillway {
namespace {

constexpr double kSqlRangeSamples = 100;  // spark.sql.execution.rangeExchange.sampleSizePerPartition
constexpr double kRddRangeSamples = 20;   // RangePartitioner's default
constexpr double kMaxRangeSamples = 1e6;
constexpr double kRangeOversampling = 3;

/// Partitions as they fill, before rows are made whole.
struct Loads {
  std::vector<double> rows;
  std::vector<double> keys;
  std::vector<double> largest;

  explicit Loads(std::size_t count) : rows(count), keys(count), largest(count) {}
  [[nodiscard]] std::size_t size() const { return rows.size(); }

  void add(std::size_t partition, double more_rows, double more_keys, double their_largest) {
    if (more_rows <= 0) return;
    rows[partition] += more_rows;
    keys[partition] += more_keys;
    largest[partition] = std::max(largest[partition], std::min(their_largest, more_rows));
  }
  void add_key(std::size_t partition, double key_rows) { add(partition, key_rows, std::min(key_rows, 1.0), key_rows); }
  void add_tail(std::size_t partition, double tail_rows, const KeyTail& tail) {
    if (tail.rows > 0) add(partition, tail_rows, tail_rows * (tail.keys / tail.rows), tail.largest);
  }
  [[nodiscard]] std::size_t home_of(const SingleKey& key) const {
    return static_cast<std::size_t>(partition_of(key.hash, static_cast<std::int32_t>(size())));
  }
  void add_hashed(const std::vector<SingleKey>& singles) {
    for (const SingleKey& key : singles) add_key(home_of(key), key.rows);
  }
};

std::vector<Slice> whole_rows(const Loads& loads, std::int64_t total) {
  std::vector<Slice> slices = parts_of({}, apportion(total, loads.rows));
  for (std::size_t i = 0; i < slices.size(); ++i) {
    Slice& slice = slices[i];
    const bool unique = loads.keys[i] >= loads.rows[i] * (1 - 1e-9);
    if (slice.rows == 0 || unique) continue;
    slice.keys = std::clamp(loads.keys[i], 1.0, static_cast<double>(slice.rows));
    const double largest = std::max(loads.largest[i], static_cast<double>(slice.rows) / slice.keys);
    slice.largest_key_rows = std::clamp<std::int64_t>(std::llrint(largest), 1, slice.rows);
  }
  return slices;
}

void scale_to(double total, std::vector<double>& parts) {
  const double sum = std::accumulate(parts.begin(), parts.end(), 0.0);
  for (double& part : parts) part = sum > 0 ? part * (total / sum) : total / static_cast<double>(parts.size());
}

/// Divides `total` into parts that vary by `cv` of their mean, with a skewness of `lean` times `cv`: 1 for a count of
/// random arrivals, 2 for the gaps between them. The second term is the Cornish-Fisher one.
std::vector<double> noisy_parts(double total, std::size_t count, double cv, double lean, sim::Random random) {
  std::vector<double> parts(count);
  for (double& part : parts) {
    const double z = quick_normal_quantile(random.uniform());
    part = std::max(0.0, 1 + (cv * z) + (lean * cv * cv * ((z * z) - 1) / 6));
  }
  scale_to(total, parts);
  return parts;
}

/// All but the hot keys.
Loads hash_common_keys(const KeyPopulation& keys, const ShuffleContents& contents, std::size_t count) {
  Loads loads{count};
  loads.add_hashed(keys.head);
  const KeyTail& tail = keys.tail;
  if (tail.rows <= 0) return loads;
  // Counted keys are taken to be the same keys on both sides of a join, so they crowd the same partitions.
  const sim::Draws draws = contents.shuffle.keys.distinct
                               ? contents.draws.under(partitioning_draw::kKeyNoise)
                               : contents.draws.under(partitioning_draw::kRowNoise).under(contents.dataset);
  const double cv = std::sqrt(tail.squares * static_cast<double>(count)) / tail.rows;
  const std::vector<double> parts = noisy_parts(tail.rows, count, std::min(cv, 1.0), 1, draws.stream());
  for (std::size_t i = 0; i < count; ++i) loads.add_tail(i, parts[i], tail);
  return loads;
}

/// The rank of the row at which each partition ends, as RangePartitioner estimates it from this trial's sample.
std::vector<double> range_bounds(const ShuffleContents& contents, std::size_t count) {
  const auto rows = static_cast<double>(contents.rows);
  const auto partitions = static_cast<double>(count);
  const double wanted = contents.shuffle.api == ShuffleApi::sql ? kSqlRangeSamples : kRddRangeSamples;
  const double samples = kRangeOversampling * std::min(wanted * partitions, kMaxRangeSamples);
  const double cv = samples < rows ? std::min(std::sqrt((1 - (samples / rows)) * partitions / samples), 1.0) : 0;
  const sim::Draws draws = contents.draws.under(partitioning_draw::kRangeNoise).under(contents.dataset);
  std::vector<double> bounds = noisy_parts(rows, count, cv, 2, draws.stream());
  std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
  bounds.back() = HUGE_VAL;
  return bounds;
}

/// Lays the keys out in sort order, with the tail between them. A key stays in the partition where it begins.
Loads place_by_range(const ShuffleContents& contents, std::size_t count) {
  const KeyPopulation keys = draw_keys(contents, count);
  std::vector<SingleKey> singles = keys.hot;
  singles.insert(singles.end(), keys.head.begin(), keys.head.end());
  std::ranges::sort(singles, {}, [](const SingleKey& key) { return std::pair{key.position, key.rows}; });
  singles.push_back({.position = 1});

  const std::vector<double> bounds = range_bounds(contents, count);
  Loads loads{count};
  std::size_t partition = 0;
  double laid = 0;
  double position = 0;
  for (const SingleKey& key : singles) {
    const double start = laid + ((key.position - position) * keys.tail.rows);
    for (; bounds[partition] <= start; ++partition) {
      loads.add_tail(partition, bounds[partition] - laid, keys.tail);
      laid = std::max(laid, bounds[partition]);
    }
    loads.add_tail(partition, start - laid, keys.tail);
    loads.add_key(partition, key.rows);
    laid = start + key.rows;
    position = key.position;
  }
  return loads;
}

std::vector<std::size_t> by_falling_size(const std::vector<double>& sizes) {
  std::vector<std::size_t> order(sizes.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair{-sizes[i], i}; });
  return order;
}

/// Finds keys for partitions whose rows, beside those of hot keys, are given.
Loads fill_with_common_keys(const std::vector<double>& rows, const KeyPopulation& keys,
                            const ShuffleContents& contents) {
  Loads loads{rows.size()};
  if (contents.shuffle.keys.distinct && contents.shuffle.keys.zipf > 0) {
    // The n-th largest partition gets the keys of the n-th largest that hashing would make.
    const Loads hashed = hash_common_keys(keys, contents, rows.size());
    const std::vector<std::size_t> from = by_falling_size(hashed.rows);
    const std::vector<std::size_t> to = by_falling_size(rows);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double ratio = hashed.rows[from[i]] > 0 ? rows[to[i]] / hashed.rows[from[i]] : 0;
      loads.add(to[i], rows[to[i]], hashed.keys[from[i]], hashed.largest[from[i]] * ratio);
    }
    return loads;
  }
  KeyTail even = keys.tail;
  for (const SingleKey& key : keys.head) {
    even = {even.rows + key.rows, even.keys + std::min(key.rows, 1.0), 0, key.rows};
  }
  if (!contents.shuffle.keys.distinct || even.rows <= 0) even = {1, 1, 1, 1};
  for (std::size_t i = 0; i < rows.size(); ++i) loads.add_tail(i, rows[i], even);
  return loads;
}

/// `rows` includes the hot keys. Where a key's partition or the order of the sizes is open, the key is matched with
/// the largest partition, which is the one that it made large.
Loads place_within(std::vector<double> rows, bool ordered, KeyPopulation keys, const ShuffleContents& contents) {
  // A key whose partition is known takes its rows before any other is matched with them.
  std::ranges::sort(keys.hot, {}, [&](const SingleKey& key) {
    return std::tuple{ordered && key.anonymous, -key.rows, key.hash, key.position};
  });
  const bool hashed = contents.shuffle.partitioning == Partitioning::hash;
  const auto count = static_cast<double>(rows.size());
  Loads hot{rows.size()};
  double searched = 0;
  for (const SingleKey& key : keys.hot) {
    std::size_t home = hashed ? hot.home_of(key) : static_cast<std::size_t>(key.position * count);
    if (key.anonymous || !ordered) {
      checked_count(searched += count, "pairs of a hot key and a partition", 1e9);
      const auto largest = static_cast<std::size_t>(std::ranges::max_element(rows) - rows.begin());
      if (ordered || hot.rows[largest] > 0) home = largest;
      if (hot.rows[home] == 0) std::swap(rows[home], rows[largest]);
    }
    const double taken = std::min(key.rows, rows[home]);
    rows[home] -= taken;
    hot.add_key(home, taken);
  }
  Loads loads = fill_with_common_keys(rows, keys, contents);
  for (std::size_t i = 0; i < rows.size(); ++i) loads.add(i, hot.rows[i], hot.keys[i], hot.largest[i]);
  return loads;
}

/// The known sizes under `count` partitions, or none where they say nothing of that count.
std::vector<double> known_sizes_under(const ShuffleContents& contents, std::size_t count) {
  const Shuffle& shuffle = contents.shuffle;
  if (!shuffle.known_sizes) return {};
  const auto known_count = static_cast<std::size_t>(shuffle.known_sizes->count);
  // Sizes seen under one count belong to it, and to the keys as they were before salting.
  if (known_count != 0 && (known_count != count || contents.salt > 1)) return {};
  const sim::Draws draws = contents.draws.under(partitioning_draw::kShuffleSizes).under(contents.dataset);
  return draw_sizes(shuffle.known_sizes->sizes, count, draws);
}

Loads place_by_sizes(std::vector<double> sizes, const ShuffleContents& contents) {
  const KeyPopulation keys = draw_keys(contents, sizes.size());
  const KnownSizes& known = *contents.shuffle.known_sizes;
  auto rows = static_cast<double>(contents.rows);
  if (known.count != 0) {
    scale_to(rows, sizes);
    return place_within(std::move(sizes), std::holds_alternative<ListedSizes>(known.sizes), keys, contents);
  }
  for (const SingleKey& key : keys.hot) rows -= key.rows;
  scale_to(std::max(rows, 0.0), sizes);
  Loads loads = fill_with_common_keys(sizes, keys, contents);
  loads.add_hashed(keys.hot);
  return loads;
}

Loads place_by_hash(const ShuffleContents& contents, std::size_t count) {
  const KeyPopulation keys = draw_keys(contents, count);
  Loads loads = hash_common_keys(keys, contents, count);
  loads.add_hashed(keys.hot);
  return loads;
}

/// A partition that stood far above the median under one count, with no key described that would explain it, held a hot
/// key, and that key stays in one task under any other count.
std::vector<HotKey> keys_behind_skew(const ShuffleContents& contents) {
  constexpr double kFarAboveMedian = 2;
  constexpr double kMostKeysByChance = 8;
  constexpr std::int64_t kMostSizes = 100'000;
  const Shuffle& shuffle = contents.shuffle;
  if (!shuffle.known_sizes || !shuffle.keys.hot.empty() || shuffle.keys.zipf > 0 || shuffle.known_sizes->count < 2)
    return {};
  const std::int64_t count = std::min(shuffle.known_sizes->count, kMostSizes);
  std::vector<double> sizes = stratified_sizes(shuffle.known_sizes->sizes, static_cast<std::size_t>(count));
  const auto middle = sizes.begin() + ((count - 1) / 2);
  std::ranges::nth_element(sizes, middle);
  const double total = std::accumulate(sizes.begin(), sizes.end(), 0.0);
  const double by_chance = shuffle.keys.distinct ? kMostKeysByChance / std::max(shuffle.keys.distinct->low, 1.0) : 0;
  std::vector<HotKey> hot;
  for (const double size : std::span{middle, sizes.end()}) {
    if (size > kFarAboveMedian * *middle && (size - *middle) / total > by_chance)
      hot.push_back({(size - *middle) / total});
  }
  std::ranges::sort(hot, std::greater{}, [](const HotKey& key) { return key.share.low; });
  return hot;
}

}  // namespace

std::vector<Slice> place_rows(const ShuffleContents& contents, std::size_t count) {
  std::vector<double> sizes = known_sizes_under(contents, count);
  const Partitioning partitioning = contents.shuffle.partitioning;
  if (partitioning == Partitioning::round_robin) {
    sizes.resize(count, 1);
    return parts_of(all_rows(contents), apportion(contents.rows, sizes));
  }
  if (!sizes.empty()) return whole_rows(place_by_sizes(std::move(sizes), contents), contents.rows);
  if (std::vector<HotKey> hot = keys_behind_skew(contents); !hot.empty()) {
    Shuffle skewed = contents.shuffle;
    skewed.keys.hot = std::move(hot);
    return place_rows({skewed, contents.dataset, contents.rows, contents.salt, contents.scale, contents.draws}, count);
  }
  const bool by_range = partitioning == Partitioning::range;
  return whole_rows(by_range ? place_by_range(contents, count) : place_by_hash(contents, count), contents.rows);
}

Slice all_rows(const ShuffleContents& contents) {
  return whole_rows(place_by_hash(contents, 1), contents.rows).front();
}

}  // namespace spillway
