#include <cmath>
#include <map>
#include <set>

#include "model/workload/row_width.h"
#include "tools/inference/solve/solvers.h"

namespace spillway::inference {
namespace {

using Kind = sparkplan::DataType::Kind;

/// The columns that rows are grouped or sorted by, with few others. Such text is a code or a name, and seldom prose.
std::set<std::uint64_t> key_columns(const Observations& run) {
  std::set<std::uint64_t> columns;
  for (const Site site : run.sites) {
    const auto* aggregate = run.at(site).runs<sparkplan::Aggregate>();
    const auto* sort = run.at(site).runs<sparkplan::Sort>();
    const Row& keys = aggregate ? aggregate->keys : sort ? sort->keys : Row{};
    if (keys.size() > assumed::kFewKeys) continue;
    for (const ColumnRef& key : keys) columns.insert(key->identity);
  }
  return columns;
}

std::optional<Normal> usual_width(double widest_row, const std::set<std::uint64_t>& keys, const ColumnRef& column) {
  const sparkplan::DataType& type = column->type;
  // A group's values can be of any size, so they take up whatever is left of a measured row.
  if (column->origin == Column::Origin::collected) return Normal{192, std::max(2000.0, widest_row)};
  if (column->origin == Column::Origin::packed) return Normal{fixed_row_width(column->sources.size()), 0};
  const bool varies_by_row = type.kind == Kind::string || type.kind == Kind::nested;
  if (column->origin == Column::Origin::stacked && (varies_by_row || !type.size_known)) return std::nullopt;
  if (type.size_known) return Normal{type.variable_bytes, 0};
  if (column->origin == Column::Origin::picked) return std::nullopt;
  const double spread = type.kind == Kind::string ? 0.6 : varies_by_row ? 1 : 1.5;
  const bool is_code = type.kind == Kind::string && column->sources.empty() && keys.contains(column->identity);
  const double usual = is_code ? assumed::kCodeBytes : type.variable_bytes;
  return Normal{usual, type.size_near ? 5 : usual * spread};
}

/// With its null bits and slots.
LinearForm width_of(const Row& row, ColumnSizes& widths) {
  LinearForm width = widths.sum_of(row);
  width.constant += std::max(fixed_row_width(row.size()), 8.0);
  return width;
}

void observe(const Observations& run, const RowSize& size, ColumnSizes& widths) {
  const ObservedOperator& op = run.at(size.site);
  if (op.columns == nullptr) return;
  // A column's mean differs a little from one filtered set of rows to another, and more where the rows are few.
  const double noise = 0.02 + (0.5 / std::sqrt(std::max(op.rows.seen, 1.0)));
  widths.observe(width_of(*op.columns, widths), size.bytes, noise);

  // The lists that a partial aggregation shuffles hold every value that it was given, so they measure those too.
  const ObservedStage& stage = run.stages[size.site.stage];
  const auto partial = op.as<StageOutput>() ? partial_aggregate_of(run, stage.shuffle) : std::nullopt;
  const auto* lists = partial ? run.at(*partial).runs<sparkplan::Aggregate>() : nullptr;
  if (!lists || lists->functions != std::vector{sparkplan::Retains::all_values} || lists->buffer[0]->sources.empty())
    return;
  const ColumnRef& value = lists->buffer.front()->sources.front();
  const double values = stage.input_of(run.at(*partial)).rows.seen / op.rows.seen;
  LinearForm group = width_of(lists->keys, widths);
  group.add(widths.sum_of({value}), values);
  // A list is an array in a row of its own. Each value has a slot and a null bit, and the bits fill whole words.
  constexpr double kListHeader = 32;
  const bool may_be_narrow = value->type.kind <= Kind::integer || value->type.kind == Kind::other_fixed;
  const Estimate slots = times({may_be_narrow ? 4.0 : 8.0, value->type.kind == Kind::integer ? 4.0 : 8.0}, values);
  const Estimate beside = plus({slots.low + std::max(values / 8, 8.0), slots.high + (values / 8) + 8}, kListHeader);
  if (values > 0) widths.observe(group, {size.bytes.low - beside.high, size.bytes.low - beside.low}, noise);
}

/// What is known of the rows out of one operator. A metric holds as it is for the rows before and after it that have
/// the same columns of unknown size. Other rows are added up from their columns.
struct RowWidth {
  LinearForm form;
  std::optional<std::size_t> same_as;  ///< an input with the same unknowns
  std::optional<Estimate> measured;    ///< beyond the form's constant, as are the bounds
  std::optional<Estimate> bounds;

  void learn_from(const RowWidth& other) {
    if (!measured) measured = other.measured;
    if (other.bounds) bounds = overlap(*other.bounds, bounds.value_or(*other.bounds)).value_or(bounds.value_or(0));
  }
};

RowWidth first_known(Solving& job, Site site, const std::vector<RowWidth>& before,
                     const std::optional<Estimate>& seen) {
  const ObservedOperator& op = job.run.at(site);
  RowWidth row{op.columns != nullptr ? width_of(*op.columns, job.widths) : LinearForm{}};
  for (const std::size_t input : op.inputs) {
    const LinearForm& its = before[input].form;
    // Rows whose types tell all have nothing to learn from others.
    const bool alike = its.weights == row.form.weights && (!its.weights.empty() || its.constant == row.form.constant);
    if (alike && !row.same_as) row.same_as = input;
  }
  if (const auto origin = job.run.origin_of(op)) row.measured = plus(job.at(*origin).row_bytes, -row.form.constant);
  if (seen) (seen->known() ? row.measured : row.bounds) = plus(*seen, -row.form.constant);
  return row;
}

void set_row_bytes(const RowWidth& row, ColumnSizes& widths, OperatorEstimates& out) {
  if (row.measured) {
    const Estimate bytes = plus(*row.measured, row.form.constant);
    out.row_bytes = to_digits({std::max(bytes.low, 1.0), std::max(bytes.high, 1.0)}, 7);
    out.source = Source::measured;
    return;
  }
  const Normal sum = widths.value_of(row.form);
  const double least = std::max(row.form.constant, 8.0);
  Estimate bytes = sum.deviation < assumed::kAsGoodAsKnown * sum.mean ? std::max(sum.mean, least) : sum.bounds(least);
  if (row.bounds) {
    // Where the sum lies outside the bounds, their nearest part is taken.
    const auto [low, high] = plus(*row.bounds, row.form.constant);
    const Estimate nearest = bytes.high < low ? Estimate{low, std::min(high, low * assumed::kNearABound)}
                                              : Estimate{std::max(low, high / assumed::kNearABound), high};
    bytes = overlap(bytes, {low, high}).value_or(nearest);
  }
  out.row_bytes = to_digits(bytes);
  out.source = row.bounds || widths.is_observed(row.form) ? Source::solved : Source::assumed;
  if (row.form.weights.empty() && out.row_bytes == Estimate{row.form.constant}) out.source = Source::types;
}

void set_key_bytes(const ObservedOperator& op, ColumnSizes& widths, OperatorEstimates& out) {
  const auto bytes_of = [&](const Row& row) { return row.empty() ? 0 : to_digits(widths.mean(width_of(row, widths))); };
  if (const auto* join = op.runs<sparkplan::Join>()) out.key_bytes = bytes_of(join->right_keys);
  if (const auto* state = op.runs<sparkplan::Stateful>()) out.key_bytes = bytes_of(state->keys);
  if (const auto* table = op.runs<sparkplan::BroadcastExchange>()) out.key_bytes = bytes_of(table->keys);
  if (const auto* aggregate = op.runs<sparkplan::Aggregate>()) {
    out.key_bytes = bytes_of(aggregate->keys);
    out.buffer_bytes = bytes_of(aggregate->buffer);
  } else if (const auto* window = op.runs<sparkplan::Window>()) {
    for (const auto& collection : window->collected) out.buffer_bytes += bytes_of({collection.values}) - 8;
  }
}

}  // namespace

void solve_widths(Solving& job) {
  double widest = 0;
  for (const Observations& run : job.runs) {
    for (const RowSize& size : run.row_sizes) widest = std::max(widest, size.bytes.low);
  }
  job.widths.prior = std::bind_front(usual_width, widest, key_columns(job.run));
  for (const Observations& run : job.runs) {
    for (const RowSize& size : run.row_sizes) observe(run, size, job.widths);
  }
  job.widths.solve();
  std::map<Site, std::optional<Estimate>> seen;
  for (const RowSize& size : job.run.row_sizes) seen[size.site] = size.bytes;

  for (StageIndex index = 0; index < job.run.stages.size(); ++index) {
    const ObservedStage& stage = job.run.stages[index];
    // A measurement goes up the tree first, and then down to the rows that none has reached.
    std::vector<RowWidth> rows;
    for (Site site{index}; site.op < stage.operators.size(); ++site.op) {
      RowWidth& row = rows.emplace_back(first_known(job, site, rows, seen[site]));
      if (row.same_as) row.learn_from(rows[*row.same_as]);
    }
    for (std::size_t place = rows.size(); place-- > 0;) {
      if (rows[place].same_as) rows[*rows[place].same_as].learn_from(rows[place]);
      set_row_bytes(rows[place], job.widths, job.at({index, place}));
      set_key_bytes(stage.operators[place], job.widths, job.at({index, place}));
    }
    const ObservedShuffle* shuffle = stage.shuffle ? &job.run.shuffles[*stage.shuffle] : nullptr;
    if (!shuffle || !shuffle->exchange || !shuffle->written_row_bytes || !stage.conf->consumers.shuffle_compress)
      continue;
    const double width = job.at(shuffle->written_at).row_bytes.middle();
    job.shuffles[*stage.shuffle].compression = to_digits(*shuffle->written_row_bytes / width, 6);
  }
}

}  // namespace spillway::inference
