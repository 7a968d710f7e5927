#include <algorithm>
#include <cmath>
#include <map>

#include "model/partitioning/limits.h"
#include "model/partitioning/shuffle_keys.h"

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
  if (salt == 1) return keys.push_back(key);
  sim::Random random{sim::mix(static_cast<std::uint32_t>(key.hash))};
  for (int i = 0; i < salt; ++i) keys.push_back(key_from_bits(random.next(), key.rows / salt));
}

/// A key whose hash has the remainder that a log showed. `turns` counts those seen in each partition, which differ.
SingleKey key_seen_in(const SeenIn& seen, std::map<std::uint64_t, std::uint64_t>& turns, const sim::Draws& draws) {
  constexpr std::int64_t kHashes = std::int64_t{1} << 31;
  const auto count = static_cast<std::uint64_t>(std::clamp<std::int64_t>(seen.of, 1, kHashes));
  const std::uint64_t partition = static_cast<std::uint64_t>(seen.partition) % count;
  const sim::Draws named = draws.under(partitioning_draw::kSeenHash).under(count).under(partition);
  const std::uint64_t hash = partition + (count * named.under(turns[partition]++).stream().below(kHashes / count));
  const double position = (static_cast<double>(partition) + 0.5) / static_cast<double>(count);
  return {0, static_cast<std::int32_t>(hash), false, position};
}

/// Returns the rows that are left for the other keys.
double add_hot_keys(const ShuffleContents& contents, std::vector<SingleKey>& keys) {
  const std::vector<HotKey>& hot = contents.shuffle.keys.hot;
  const sim::Draws share_draws = contents.draws.under(partitioning_draw::kHotShare).under(contents.dataset);
  const sim::Draws hash_draws = contents.draws.under(partitioning_draw::kAnonymousHash);
  std::map<std::uint64_t, std::uint64_t> turns;
  std::uint64_t anonymous = 0;
  const auto rows = static_cast<double>(contents.rows);
  double shares = 0;
  for (std::size_t i = 0; i < hot.size(); ++i) {
    const double share = hot[i].share.known() ? hot[i].share.low : hot[i].share.at(share_draws.under(i).quantile());
    const KeyIdentity& identity = hot[i].identity;
    SingleKey key;
    if (const auto* seen = std::get_if<SeenIn>(&identity)) {
      key = key_seen_in(*seen, turns, contents.draws);
    } else if (const auto hash = contents.shuffle.api == ShuffleApi::sql ? sql_hash(identity) : java_hash(identity)) {
      const double position = sim::Random{static_cast<std::uint32_t>(*hash)}.uniform();
      key = {0, *hash, false, std::holds_alternative<NullKey>(identity) ? 0 : position};
    } else {
      key = key_from_bits(hash_draws.under(anonymous++).stream().next(), 0);
    }
    key.rows = share * rows;
    add_salted(key, contents.salt, keys);
    shares += share;
  }
  // Shares drawn from their bounds may add up to more than the whole.
  for (SingleKey& key : keys) key.rows /= std::max(shares, 1.0);
  return rows * std::max(0.0, 1 - shares);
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

  const sim::Draws count_draws = contents.draws.under(partitioning_draw::kDistinctKeys).under(contents.dataset);
  const double drawn = described.distinct.value_or(0).at(count_draws.quantile());
  const double counted = std::max(1.0, std::round(scaled(drawn, described.scaling, contents.scale)));
  const bool repeat = described.distinct && (described.zipf > 0 || counted * contents.salt < rows);
  const double ranks = repeat ? counted : std::ceil(rows);
  const double exponent = repeat ? described.zipf : 0;
  const int salt = repeat ? contents.salt : 1;

  const auto homes = static_cast<double>(partitions);
  double head = exponent > 0 ? std::ceil(std::max(kMinHeadKeys, homes) / salt) : 0;
  if (ranks * salt <= std::max(kMinHeadKeys, kSparseKeysPerPartition * homes)) head = ranks;
  sim::Random hashes = contents.draws.under(partitioning_draw::kRankHash).stream();
  double weights = power_sum(head, ranks, exponent);
  for (std::size_t rank = 1; rank <= static_cast<std::size_t>(head); ++rank) {
    const double weight = exponent > 0 ? std::pow(static_cast<double>(rank), -exponent) : 1;
    add_salted(key_from_bits(hashes.next(), weight), salt, keys.head);
    weights += weight;
  }
  const double first_rank_rows = rows / weights;
  for (SingleKey& key : keys.head) key.rows *= first_rank_rows;

  // A key of the tail that is due less than one row has one or is absent.
  const double first = first_rank_rows / salt;
  const double last_repeated = exponent > 0 ? std::pow(first, 1 / exponent) : (first > 1 ? ranks : 0);
  const double turn = std::clamp(last_repeated, head, ranks);
  const double lone_rows = first * power_sum(turn, ranks, exponent);
  keys.tail = {.rows = first_rank_rows * power_sum(head, ranks, exponent),
               .keys = salt * (turn - head + lone_rows),
               .squares = salt * ((first * first * power_sum(head, turn, 2 * exponent)) + lone_rows),
               .largest = first * std::pow(head + 1, -exponent)};
  return keys;
}

}  // namespace spillway
