#include <cmath>

#include "model/workload/row_width.h"
#include "tools/inference/attribute/stage_reader.h"

namespace spillway::inference {
namespace {

/// The peak of a sorter that has not spilled is whole pages, and an array whose size follows from its records. That
/// bounds the size of a record in a page. Absent when most tasks' peaks do not fit that pattern.
std::optional<Estimate> record_bytes_by_peaks(const ObservedOperator& sort, bool radix, double page) {
  const TaskCount peak = sort.count(Metric::peak_memory);
  const TaskCount spilled = sort.count(Metric::spill_size);
  std::vector<double> lows;
  std::vector<double> highs;
  std::size_t unspilled = 0;
  for (const ObservedTask* task : *sort.tasks) {
    const double records = task != nullptr && sort.rows.by_task ? sort.rows.by_task(*task) : 0;
    if (records <= 0 || spilled(*task) > 0) continue;
    ++unspilled;
    const double array = std::max(std::exp2(std::ceil(std::log2(records * (radix ? 32 : 24)))), 65536.0);
    const double pages = (peak(*task) - array) / page;
    if (pages < 0.5 || std::abs(pages - std::round(pages)) > 1e-3) continue;
    lows.push_back((std::round(pages) - 1) * page / records);
    highs.push_back(std::round(pages) * page / records);
  }
  if (2 * lows.size() <= unspilled) return std::nullopt;
  const Estimate all{std::ranges::max(lows), std::ranges::min(highs)};
  // Where rows differ from task to task the bounds cross, and the middle tasks are taken.
  return all.low <= all.high ? all : Estimate{median_of(lows), median_of(highs)};
}

struct RowSizes {
  Observations& observed;
  Site site;
  const ObservedStage& stage = observed.stages[site.stage];
  const ObservedOperator& op = observed.at(site);

  void note(std::size_t place, Estimate bytes, std::string_view metric) const {
    observed.row_sizes.push_back({{site.stage, place}, {std::max(bytes.low, 8.0), std::max(bytes.high, 8.0)}, metric});
  }

  void by_sort(const sparkplan::Sort& sort) const {
    constexpr double kLength = 4;
    if (stage.input_of(op).as<ShuffleRead>()) return;
    const bool radix = sort.by_radix() && stage.conf->consumers.sql_radix_sort;
    if (const auto record = record_bytes_by_peaks(op, radix, observed.layout.page.real()))
      return note(op.inputs.front(), plus(*record, -kLength), "a sort's peak");
    // What it spilled, and at most its peak more, held all its rows. Its spill counts what it forces out of others.
    const double spilled = op.total(Metric::spill_size);
    const auto uses_pool = [](const ObservedOperator& other) {
      return other.node && other.node->metric(Metric::peak_memory);
    };
    if (spilled <= 0 || op.rows.seen <= 0 || std::any_of(stage.operators.data(), &op, uses_pool)) return;
    const Estimate all{assumed::kFilledShareOfPages * spilled, spilled + op.total(Metric::peak_memory)};
    note(op.inputs.front(), plus(times(all, 1 / op.rows.seen), -kLength), "a sort's spill");
  }

  /// Its rows go to the driver in Java's serialisation, without compression.
  void by_collected_top_k() const {
    if (site.op + 2 != stage.operators.size() || stage.shuffle || op.rows.total < assumed::kEnoughRows) return;
    const double each = stage.result_bytes() / op.rows.total;
    if (each >= assumed::kResultFraming)
      note(op.inputs[0], {each - assumed::kResultFraming, each}, "a top-k's results");
  }

  /// The finished lists or sets of an aggregation hold what its shuffled ones did.
  void by_merged_groups() const {
    const auto* read = stage.input_of(op).as<ShuffleRead>();
    if (!read || op.rows.total <= 0 || std::ranges::count(*op.columns, Column::Origin::collected, &Column::origin) == 0)
      return;
    const Site written = observed.shuffles[read->shuffle].written_at;
    const double bytes = observed.at(written).total(Metric::data_size) * observed.stages[written.stage].completion();
    if (bytes > 0) note(site.op, bytes / op.rows.total, "its shuffled groups");
  }

  /// Arrow packs the values that a row pads to words.
  void by_python(std::size_t place, Metric arrow_bytes) const {
    const ObservedOperator& rows = stage.operators[place];
    if (op.total(arrow_bytes) <= 0 || rows.rows.seen <= 0 || !rows.columns || rows.as<ShuffleRead>()) return;
    const double each = op.total(arrow_bytes) / rows.rows.seen;
    note(place, {each, each + (2 * fixed_row_width(rows.columns->size()))}, "the data of a Python function");
  }

  /// The built table's size, less its slots, is its rows rounded up to pages of at most 64 MiB, or to a power of two.
  void by_broadcast(const sparkplan::BroadcastExchange& exchange, double bytes, double rows) const {
    if (!exchange.hashed) return note(site.op, bytes / rows, "a broadcast's data size");
    const bool packed = exchange.packed;
    const double slots = 16 * std::exp2(std::ceil(std::log2(((packed ? 1 : 1.5) * rows) + 1)));
    const double most = bytes - (packed ? 0 : slots);
    const double least = most <= (2_MiB).real() ? 0 : packed ? (most / 2) - slots : most - (64_MiB).real();
    // A key that is not packed is kept beside its row, and is at most as wide.
    const Estimate row = plus({least / rows, most / rows}, packed ? -8 : -16 - fixed_row_width(exchange.keys.size()));
    note(site.op, {row.low / (packed ? 1 : 2), row.high}, "a broadcast's data size");
  }
};

}  // namespace

void observe_row_sizes(Observations& observed, Site site) {
  const RowSizes sizes{observed, site};
  const ObservedOperator& op = sizes.op;
  if (op.record_bytes) sizes.note(site.op, *op.record_bytes, "records and bytes");
  if (const auto* sort = op.runs<sparkplan::Sort>()) sizes.by_sort(*sort);
  if (const auto* aggregate = op.runs<sparkplan::Aggregate>(); aggregate && !aggregate->gives_buffers)
    sizes.by_merged_groups();
  if (const auto* limit = op.runs<sparkplan::Limit>(); limit && limit->sorts) sizes.by_collected_top_k();
  if (const auto* python = op.runs<sparkplan::Python>(); python && !python->adds_columns) {
    if (op.inputs.size() == 1) sizes.by_python(op.inputs.front(), Metric::bytes_sent_to_python);
    sizes.by_python(site.op, Metric::bytes_returned_from_python);
  }
  if (!op.as<StageOutput>() || op.rows.seen <= 0) return;
  if (sizes.stage.shuffle && op.total(Metric::data_size) > 0)
    sizes.note(site.op, op.total(Metric::data_size) / op.rows.seen, "an exchange's data size");
  if (const auto* table = sizes.stage.broadcast ? &observed.broadcasts[*sizes.stage.broadcast] : nullptr;
      table && table->table_bytes && table->rows > 0)
    sizes.by_broadcast(*op.runs<sparkplan::BroadcastExchange>(), *table->table_bytes, table->rows);
}

}  // namespace spillway::inference
