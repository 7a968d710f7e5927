#include "tools/inference/solve/compression/record_sampler.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "tools/inference/constants.h"

namespace spillway::inference {
namespace {

using sparkplan::Column;
using sparkplan::ColumnRef;
using sparkplan::Row;
using Kind = sparkplan::DataType::Kind;

constexpr double kMostBits = 52;

bool is_constant(const ColumnRef& column) { return column && column->origin == Column::Origin::constant; }

/// Notes in which projections of an Expand a column is null, and gives the column that it is in the others.
ColumnRef beneath_expand(const ColumnRef& column, SampleColumn& sample) {
  const Row& sources = column->sources;
  if (column->origin != Column::Origin::stacked) return column;
  sample.names_projection = sample.is_key && std::ranges::all_of(sources, is_constant);
  const auto given = std::ranges::find_if(sources, [](const ColumnRef& source) { return source != nullptr; });
  if (given == sources.end() || std::ranges::count(sources, nullptr) == 0) return column;
  for (const ColumnRef& source : sources) sample.present.push_back(source != nullptr);
  return *given;
}

/// `bytes` is what a value takes when compressed, of which lz4 spends three to resume copying, and more around a text.
void describe_bytes(const Column& column, double width, double bytes, SampleColumn& sample) {
  const double rank_bytes = std::log2(sample.values.distinct) / 8;
  if (width == 0) {
    const bool is_whole = column.type.kind == Kind::integer || column.type.kind == Kind::bigint;
    const bool is_dense = is_whole && sample.values.counted;
    sample.varying_bytes = is_dense ? rank_bytes : std::max(bytes - 3, rank_bytes);
    if (column.origin == Column::Origin::hashed) sample.varying_bytes = column.type.kind == Kind::integer ? 4 : 8;
    return;
  }
  constexpr double kLongestText = 512;
  sample.text_bytes = std::clamp(width, 8.0, kLongestText);
  sample.varying_bytes =
      column.type.kind == Kind::decimal ? std::max(bytes - 3, 1.0) : std::max(bytes - 5, std::ceil(2 * rank_bytes));
  sample.even_length = column.type.size_known;
  // A digest fills its last word, and other text half of it.
  if (column.origin != Column::Origin::hashed) sample.text_bytes -= 3;
}

/// Keys whose counts are guessed are made to give `combinations` together.
void meet_combinations(double combinations, double rows, std::vector<SampleColumn>& keys) {
  for (SampleColumn& key : keys) {
    if (key.values.counted || keys.size() == 1) continue;
    key.values.distinct = std::clamp(one_of_several_keys(std::min(combinations, rows)), 1.0, key.values.distinct);
  }
  const auto can_grow = [](const SampleColumn& key) {
    return !key.values.counted && key.values.distinct < key.values.origin_rows;
  };
  // The second pass makes up for keys that reached the rows of their origin in the first.
  for (int pass = 0; pass < 2; ++pass) {
    const std::vector<double> choices = choices_of(keys);
    const double missing = combinations / std::accumulate(choices.begin(), choices.end(), 1.0, std::multiplies{});
    const auto growing = static_cast<double>(std::ranges::count_if(keys, can_grow));
    for (SampleColumn& key : keys) {
      if (missing <= 1 || !can_grow(key)) continue;
      key.values.distinct *= std::pow(missing, 1 / growing);
      key.varying_bytes = std::max(key.varying_bytes, std::log2(key.values.distinct) / (key.text_bytes > 0 ? 4 : 8));
    }
  }
}

/// A projection gives as many groups as its keys allow.
std::vector<double> projection_shares(const std::vector<SampleColumn>& columns, double rows) {
  std::size_t count = 0;
  for (const SampleColumn& column : columns) count = std::max(count, column.present.size());
  std::vector<double> shares;
  double total = 0;
  for (std::size_t projection = 0; projection < count; ++projection) {
    double groups = 1;
    for (const SampleColumn& column : columns) {
      const bool varies = column.is_key && !column.names_projection && !column.is_null_in(projection);
      groups = std::min(groups * (varies ? column.values.distinct : 1), rows + 1);
    }
    shares.push_back(total += groups);
  }
  for (double& share : shares) share /= total;
  return shares;
}

}  // namespace

SampleRecords RecordSampler::sample(Site site, const std::vector<Row>& rows, const RowOrder& order,
                                    const Calibration& calibration) {
  SampleRecords sample{.records = order.records};
  // A self join gives two columns of one identity, so each is known by its turn too.
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::size_t> places;
  const auto add_columns = [&](const Row& row) {
    std::vector<std::size_t> placed;
    std::map<std::uint64_t, std::uint64_t> turns;
    for (const ColumnRef& column : row) {
      const std::uint64_t turn = turns[column->identity]++;
      const auto [place, is_new] = places.try_emplace({column->identity, turn}, sample.columns.size());
      placed.push_back(place->second);
      if (is_new) sample.columns.emplace_back(describe(site, column, calibration)).values.variable += turn;
    }
    return placed;
  };
  add_columns(order.keys);
  sample.new_values = new_values(site, order, sample.columns);
  for (const Row& row : rows) sample.rows.push_back(add_columns(row));
  sample.projections = projection_shares(sample.columns, run_.at(site).rows.total);
  return sample;
}

const RecordSampler::MeanSizes& RecordSampler::sizes_of(const ColumnRef& column) {
  const auto [sizes, is_new] = sizes_.try_emplace(column->identity);
  if (is_new) sizes->second = {widths_.value_of({column}).mean, compressed_.value_of({column}).mean};
  return sizes->second;
}

SampleColumn RecordSampler::describe(Site site, const ColumnRef& column, const Calibration& calibration) {
  SampleColumn sample{.is_key = std::ranges::count(calibration.keys, column->identity, &Column::identity) > 0};
  const ColumnRef given = beneath_expand(column, sample);
  const MeanSizes& sizes = sizes_of(given);
  constexpr double kWiderThanANumber = 6;
  const bool is_text =
      given->type.kind == Kind::string || given->type.kind == Kind::nested || sizes.width >= kWiderThanANumber;
  // A number that takes less than lz4 spends on any new value must come in runs.
  const bool varies = !is_text && given->origin != Column::Origin::counted && given->most_values > 1;
  const double bytes =
      std::max(sizes.compressed, varies ? assumed::kLeastNumberBytes : 0) * std::max(calibration.factor, 1.0);
  sample.changes = std::pow(std::min(calibration.factor, 1.0), sample.is_key ? assumed::kKeysRunFirst : 1);
  sample.values = values_of(site, column, (is_text ? assumed::kBitsOfText : assumed::kBitsOfNumber) * bytes * bytes);
  describe_bytes(*given, is_text ? std::max(sizes.width, 1.0) : 0, bytes, sample);
  return sample;
}

ColumnValues RecordSampler::values_of(Site site, const ColumnRef& column, double guessed_bits) const {
  ColumnValues values = statistics_.of(site, *column);
  const double rows = run_.at(site).rows.total;
  if (const auto keys = statistics_.combinations({&column, 1})) {
    values.distinct = values.counted ? std::min(values.distinct, *keys) : *keys;
    values.counted = true;
  } else if (!values.counted) {
    const double guessed = statistics_.rows_referred_to(column).value_or(std::exp2(std::min(guessed_bits, kMostBits)));
    values.distinct = is_about_all(values.distinct, rows) ? guessed : std::min(values.distinct, guessed);
  }
  values.distinct = std::clamp(values.distinct, 1.0, std::exp2(kMostBits));
  // Rows that come once each do not repeat, as draws from so many would.
  if (is_about_all(values.origin_rows, rows)) values.origin_rows = std::numeric_limits<double>::infinity();
  return values;
}

std::vector<double> RecordSampler::new_values(Site site, const RowOrder& order, std::vector<SampleColumn>& keys) const {
  if (keys.empty()) return {};
  const double rows = run_.at(site).rows.total;
  const auto counted_up_to = [&](std::size_t key) {
    if (key + 1 == keys.size() && order.combinations) return order.combinations;
    return statistics_.combinations(std::span{order.keys}.first(key + 1));
  };
  if (const auto all = counted_up_to(keys.size() - 1)) meet_combinations(*all, rows, keys);

  std::vector<double> shares = choices_of(keys);
  double combinations = 1;
  for (std::size_t key = 0; key < keys.size(); ++key) {
    const auto counted = key > 0 || order.combinations ? counted_up_to(key) : std::nullopt;
    combinations = std::clamp(counted.value_or(combinations * shares[key]), 1.0, std::exp2(kMostBits));
    const bool is_unique = (counted || (key == 0 && keys[0].values.counted)) && is_about_all(combinations, rows);
    const double records = std::max(order.repeats_among[key], 1.0);
    shares[key] = is_unique ? 1 : -std::expm1(-records / combinations) * combinations / records;
    if (key == 0 && !is_unique) shares[0] = std::min(shares[0], keys[0].changes);
  }
  std::size_t last = keys.size() - 1;
  while (last > 0 && (keys[last].names_projection || keys[last].values.distinct <= 1)) --last;
  if (order.unique) std::ranges::fill(std::span{shares}.subspan(last), 1);
  for (std::size_t key = shares.size() - 1; key-- > 0;) shares[key] = std::min(shares[key], shares[key + 1]);
  return shares;
}

}  // namespace spillway::inference
