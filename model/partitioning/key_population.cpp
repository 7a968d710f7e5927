#include "model/partitioning/key_population.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "model/partitioning/draw_names.h"
#include "model/partitioning/key_hash.h"
#include "model/partitioning/limits.h"

namespace spillway {
namespace {

/// The head is long enough for an integral to stand for the rest of Zipf's sum, and reaches most partitions.
constexpr double kMinHeadKeys = 256;
/// With fewer keys than this to a partition some partitions are empty, so all keys are placed.
constexpr double kSparseKeysPerPartition = 4;

SingleKey key_from_bits(std::uint64_t bits, double rows) {
  return {rows, static_cast<std::int32_t>(bits), true, static_cast<double>(bits >> 32U) * 0x1p-32};
}

/// Adds a key, or the `salt` keys that it becomes.
void add_salted(const SingleKey& key, int salt, std::vector<SingleKey>& keys) {
  if (salt == 1) {
    keys.push_back(key);
    return;
  }
  sim::Random random{sim::mix(static_cast<std::uint32_t>(key.hash))};
  for (int i = 0; i < salt; ++i) keys.push_back(key_from_bits(random.next(), key.rows / salt));
}

/// Gives hot keys their hashes. Keys of which the same is known differ by their turn.
class HotKeyHasher {
 public:
  HotKeyHasher(ShuffleApi api, const sim::Draws& draws) : api_{api}, draws_{draws} {}

  SingleKey next(const KeyIdentity& identity) {
    if (const auto* seen = std::get_if<SeenIn>(&identity)) return next_seen(*seen);
    if (const auto hash = api_ == ShuffleApi::sql ? sql_hash(identity) : java_hash(identity)) {
      const double position = sim::Random{static_cast<std::uint32_t>(*hash)}.uniform();
      return {0, *hash, false, std::holds_alternative<NullKey>(identity) ? 0 : position};
    }
    return key_from_bits(draws_for(draws_, PartitioningDraw::anonymous_hash).under(anonymous_++).stream().next(), 0);
  }

 private:
  SingleKey next_seen(const SeenIn& seen) {
    constexpr std::int64_t kHashes = std::int64_t{1} << 31;
    const auto count = static_cast<std::uint64_t>(std::clamp<std::int64_t>(seen.of, 1, kHashes));
    const std::uint64_t partition = static_cast<std::uint64_t>(seen.partition) % count;
    const sim::Draws named = draws_for(draws_, PartitioningDraw::seen_hash).under(count).under(partition);
    const std::uint64_t hash = partition + (count * named.under(seen_[partition]++).stream().below(kHashes / count));
    const double position = (static_cast<double>(partition) + 0.5) / static_cast<double>(count);
    return {0, static_cast<std::int32_t>(hash), false, position};
  }

  ShuffleApi api_;
  sim::Draws draws_;
  std::uint64_t anonymous_ = 0;
  std::map<std::uint64_t, std::uint64_t> seen_;
};

/// Returns the rows that are left for the other keys.
double add_hot_keys(const ShuffleContents& contents, std::vector<SingleKey>& keys) {
  const std::vector<HotKey>& hot = contents.shuffle.keys.hot;
  const sim::Draws share_draws = draws_for(contents.draws, PartitioningDraw::hot_share).under(contents.dataset);
  HotKeyHasher hasher{contents.shuffle.api, contents.draws};
  const auto rows = static_cast<double>(contents.rows);
  double shares = 0;
  for (std::size_t i = 0; i < hot.size(); ++i) {
    const double share = hot[i].share.known() ? hot[i].share.low : hot[i].share.at(share_draws.under(i).quantile());
    SingleKey key = hasher.next(hot[i].identity);
    key.rows = share * rows;
    add_salted(key, contents.salt, keys);
    shares += share;
  }
  // Shares drawn from their bounds may add up to more than the whole.
  for (SingleKey& key : keys) key.rows /= std::max(shares, 1.0);
  return rows * std::max(0.0, 1 - shares);
}

double draw_distinct(const ShuffleContents& contents) {
  const Keys& keys = contents.shuffle.keys;
  const double quantile = draws_for(contents.draws, PartitioningDraw::distinct_keys).under(contents.dataset).quantile();
  return scaled(keys.distinct->at(quantile), keys.scaling, contents.scale);
}

/// `rows` over the ranks from 1 to `distinct`, each split into `salt` keys.
struct ZipfKeys {
  double rows = 0;
  double distinct = 0;
  double exponent = 0;
  int salt = 1;
};

/// The ranks above `head`, where the first rank has `first_rows`. A key due less than one row has one or is absent.
KeyTail tail_of(const ZipfKeys& zipf, double head, double first_rows) {
  const double first = first_rows / zipf.salt;
  const double last_repeated = zipf.exponent > 0 ? std::pow(first, 1 / zipf.exponent) : (first > 1 ? zipf.distinct : 0);
  const double turn = std::clamp(last_repeated, head, zipf.distinct);
  const double lone_rows = first * power_sum(turn, zipf.distinct, zipf.exponent);
  return {.rows = first_rows * power_sum(head, zipf.distinct, zipf.exponent),
          .keys = zipf.salt * (turn - head + lone_rows),
          .squares = zipf.salt * ((first * first * power_sum(head, turn, 2 * zipf.exponent)) + lone_rows),
          .largest = first * std::pow(head + 1, -zipf.exponent)};
}

void add_zipf_keys(const ZipfKeys& zipf, double partitions, const sim::Draws& draws, KeyPopulation& keys) {
  double head = zipf.exponent > 0 ? std::ceil(std::max(kMinHeadKeys, partitions) / zipf.salt) : 0;
  if (zipf.distinct * zipf.salt <= std::max(kMinHeadKeys, kSparseKeysPerPartition * partitions)) head = zipf.distinct;

  sim::Random hashes = draws_for(draws, PartitioningDraw::rank_hash).stream();
  const auto ranks = static_cast<std::size_t>(head);
  keys.head.reserve(ranks * static_cast<std::size_t>(zipf.salt));
  double weights = power_sum(head, zipf.distinct, zipf.exponent);
  for (std::size_t rank = 1; rank <= ranks; ++rank) {
    const double weight = zipf.exponent > 0 ? std::pow(static_cast<double>(rank), -zipf.exponent) : 1;
    add_salted(key_from_bits(hashes.next(), weight), zipf.salt, keys.head);
    weights += weight;
  }
  const double first_rows = zipf.rows / weights;
  for (SingleKey& key : keys.head) key.rows *= first_rows;
  keys.tail = tail_of(zipf, head, first_rows);
}

}  // namespace

double power_sum(double from, double to, double exponent) {
  if (to <= from) return 0;
  if (exponent == 0) return to - from;
  const double width = std::log((to + 0.5) / (from + 0.5));
  const double rise = 1 - exponent;
  return rise == 0 ? width : std::pow(from + 0.5, rise) * std::expm1(rise * width) / rise;
}

KeyPopulation draw_keys(const ShuffleContents& contents, std::size_t partitions) {
  const Keys& described = contents.shuffle.keys;
  checked_count(static_cast<double>(described.hot.size() + 1) * contents.salt, "salted keys");
  KeyPopulation keys;
  const double rows = add_hot_keys(contents, keys.hot);
  if (rows <= 0) return keys;

  ZipfKeys zipf{rows, std::ceil(rows), 0, 1};
  if (described.distinct) {
    const double distinct = std::max(1.0, std::round(draw_distinct(contents)));
    if (described.zipf > 0 || distinct * contents.salt < rows) zipf = {rows, distinct, described.zipf, contents.salt};
  }
  add_zipf_keys(zipf, static_cast<double>(partitions), contents.draws, keys);
  return keys;
}

}  // namespace spillway
