#include "tools/inference/solve/compression/sample_records.h"

#include <lz4.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <numbers>
#include <set>
#include <string>

#include "model/workload/row_width.h"
#include "sim/random.h"

namespace spillway::inference {
namespace {

constexpr std::size_t kBlockBytes = 32768;  // spark.io.compression.lz4.blockSize
constexpr double kBlockHeader = 21;
constexpr std::size_t kWord = 8;

double fraction_of(std::uint64_t bits) { return static_cast<double>(bits >> 12U) * 0x1p-52; }

/// Multiples of the golden ratio fill 0 to 1 evenly, so that a short sample has its due share of rare events.
double next_turn(double turn) { return std::fmod(turn + std::numbers::phi, 1); }

void put(std::string& bytes, std::size_t at, std::uint64_t word) { std::memcpy(&bytes[at], &word, kWord); }

/// Gives the columns of one record after another their values, each as its place from 0 to 1 in the column's order.
class ValueStream {
 public:
  explicit ValueStream(const SampleRecords& sample)
      : sample_{sample}, choices_{choices_of(sample.columns)}, places_(sample.columns.size()) {
    std::map<std::uint64_t, std::size_t> first_of_variable;
    std::map<Site, std::size_t> origins;
    for (std::size_t index = 0; index < sample.columns.size(); ++index) {
      const ColumnValues& values = sample.columns[index].values;
      decided_by_.push_back(first_of_variable.try_emplace(values.variable, index).first->second);
      origin_.push_back(origins.try_emplace(values.origin, origins.size()).first->second);
    }
    origin_rows_.resize(origins.size());
    for (double& place : places_) place = random_.uniform();
  }

  void next() {
    turn_ = next_turn(turn_);
    choose_projection();
    const std::vector<double>& shares = sample_.new_values;
    std::ranges::fill(origin_rows_, 0);
    bool restarts = false;
    for (std::size_t index = 0; index < places_.size(); ++index) {
      if (const std::size_t first = decided_by_[index]; first != index) {
        const std::uint64_t order = values(index).order;
        places_[index] = order == values(first).order ? places_[first] : fraction_of(sim::mix(order + rank(first)));
      } else if (index >= shares.size()) {
        if (turn_ < sample_.columns[index].changes) draw(index);
      } else if (turn_ < shares[index]) {
        step(index, restarts);
        restarts = true;
      }
      origin_rows_[origin_[index]] = sim::mix(origin_rows_[origin_[index]] + rank(index) + 1);
    }
  }

  /// Which of the column's distinct values it has.
  [[nodiscard]] std::uint64_t rank(std::size_t index) const {
    if (sample_.columns[index].names_projection) return projection_;
    return static_cast<std::uint64_t>(places_[index] * distinct(index));
  }
  [[nodiscard]] double distinct(std::size_t index) const { return std::min(values(index).distinct, 0x1p52); }
  [[nodiscard]] std::size_t projection() const { return projection_; }

 private:
  [[nodiscard]] const ColumnValues& values(std::size_t index) const { return sample_.columns[index].values; }

  /// Sorting brings the nulls of a projection together.
  void choose_projection() {
    constexpr int kRunOfProjection = 32;
    if (sample_.projections.empty() || (sample_.has_prefix && records_++ % kRunOfProjection != 0)) return;
    projection_turn_ = sample_.has_prefix ? next_turn(projection_turn_) : random_.uniform();
    const auto chosen = std::ranges::lower_bound(sample_.projections, projection_turn_);
    projection_ = static_cast<std::size_t>(chosen - sample_.projections.begin());
  }

  /// A key goes on to a greater value, or begins again because one before it did.
  void step(std::size_t index, bool restarts) {
    const std::vector<double>& shares = sample_.new_values;
    const double in_a_run = index == 0 ? shares[0] * sample_.records : shares[index] / shares[index - 1];
    const double gap = -std::log(random_.uniform()) / std::max(in_a_run, 1.0);
    places_[index] = std::fmod(restarts ? gap : places_[index] + std::max(gap, 1 / distinct(index)), 1);
  }

  /// With fewer choices than values, the earlier columns of its origin decide which those are.
  void draw(std::size_t index) {
    places_[index] = random_.uniform();
    if (choices_[index] >= distinct(index)) return;
    const auto choice = static_cast<std::uint64_t>(places_[index] * choices_[index]);
    places_[index] = fraction_of(sim::mix(origin_rows_[origin_[index]] + values(index).variable + choice));
  }

  const SampleRecords& sample_;
  std::vector<double> choices_;
  std::vector<double> places_;
  std::vector<std::size_t> decided_by_;
  std::vector<std::size_t> origin_;
  std::vector<std::uint64_t> origin_rows_;  ///< for each origin, a hash of its values in this record so far
  sim::Random random_{1};
  double turn_ = 0;
  int records_ = 0;
  double projection_turn_ = 0;
  std::size_t projection_ = 0;
};

/// Spreads the ranks over the column's varying bytes, in their order.
std::uint64_t number_of(const SampleColumn& column, std::uint64_t rank, double distinct) {
  const double range = std::exp2(std::min(8 * column.varying_bytes, 63.0));
  const auto step = static_cast<std::uint64_t>(std::max(range / distinct, 1.0));
  return 1 + (rank * step) + (sim::mix(column.values.order + rank) % step);
}

/// Appends letters that begin with the rank, and then fixed text. Gives its length.
std::size_t append_text(const SampleColumn& column, std::uint64_t rank, double distinct, std::string& bytes) {
  sim::Random own{column.values.order + sim::mix(rank)};
  const double longer = column.even_length ? 0 : kWord * (own.uniform() - 0.5);
  const auto length = static_cast<std::size_t>(std::max(column.text_bytes + longer, 1.0));
  const auto varying = static_cast<std::size_t>(column.varying_bytes + own.uniform());
  double place = (static_cast<double>(rank) + own.uniform()) / std::ceil(distinct);
  constexpr std::size_t kDigitsOfPlace = 10;
  sim::Random fixed{column.values.variable};
  for (std::size_t at = 0; at < length; ++at) {
    std::uint64_t letter = fixed.below(26);
    if (at < varying) {
      place = 16 * (at < kDigitsOfPlace ? place - std::floor(place) : own.uniform());
      letter = static_cast<std::uint64_t>(place);
    }
    bytes += static_cast<char>('a' + letter);
  }
  bytes.append((kWord - (length % kWord)) % kWord, '\0');
  return length;
}

void append_row(const SampleRecords& sample, const std::vector<std::size_t>& row, const ValueStream& stream,
                std::string& bytes) {
  const std::size_t start = bytes.size();
  bytes.append(static_cast<std::size_t>(fixed_row_width(row.size())), '\0');
  std::size_t slot = bytes.size() - (kWord * row.size());
  for (const std::size_t index : row) {
    const SampleColumn& column = sample.columns[index];
    if (column.is_null_in(stream.projection())) {
      bytes[start] = static_cast<char>(static_cast<unsigned char>(bytes[start]) ^ (1U << (index % 8)));
    } else if (column.text_bytes > 0) {
      const std::size_t offset = bytes.size() - start;
      const std::size_t length = append_text(column, stream.rank(index), stream.distinct(index), bytes);
      put(bytes, slot, (offset << 32U) | length);
    } else {
      put(bytes, slot, number_of(column, stream.rank(index), stream.distinct(index)));
    }
    slot += kWord;
  }
}

/// The first eight bytes of a text, or a number with its highest byte first.
void append_prefix(const SampleColumn& key, const ValueStream& stream, std::string& bytes) {
  const std::size_t start = bytes.size();
  if (key.text_bytes > 0) append_text(key, stream.rank(0), stream.distinct(0), bytes);
  bytes.resize(start + kWord);
  if (key.text_bytes == 0) put(bytes, start, __builtin_bswap64(number_of(key, stream.rank(0), stream.distinct(0))));
}

}  // namespace

std::vector<double> choices_of(const std::vector<SampleColumn>& columns) {
  std::vector<double> choices;
  std::map<Site, double> rows_left;
  std::set<std::uint64_t> met;
  for (const SampleColumn& column : columns) {
    const ColumnValues& values = column.values;
    double& left = rows_left.try_emplace(values.origin, values.origin_rows).first->second;
    const bool is_new = met.insert(values.variable).second;
    choices.push_back(is_new ? std::max(std::min(left, values.distinct), 1.0) : 1);
    left /= choices.back();
  }
  return choices;
}

double compressed_record_bytes(const SampleRecords& sample) {
  ValueStream stream{sample};
  std::string block;
  block.reserve(2 * kBlockBytes);
  double records = 0;
  for (; block.size() < kBlockBytes; ++records) {
    stream.next();
    const std::size_t start = block.size();
    block.append(4, '\0');
    if (sample.has_prefix) append_prefix(sample.columns.front(), stream, block);
    for (const std::vector<std::size_t>& row : sample.rows) append_row(sample, row, stream, block);
    block[start + 3] = static_cast<char>(block.size() - start);
  }
  const auto size = static_cast<int>(block.size());
  std::string compressed(static_cast<std::size_t>(LZ4_compressBound(size)), '\0');
  return (kBlockHeader + LZ4_compress_default(block.data(), compressed.data(), size, LZ4_compressBound(size))) /
         records;
}

}  // namespace spillway::inference
