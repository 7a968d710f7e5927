#include <algorithm>

#include "tools/inference/lower/lowering.h"

namespace spillway::inference {
namespace {

using sparkplan::Aggregate;
using sparkplan::Retains;

/// The size of its key and buffer as one row, where an exchange beside it measured that.
std::optional<double> shuffled_entry_bytes(const Lowering& at, Site site) {
  if (merged_aggregate_of(at.observed, site)) return at.estimates.at(at.observed.input_of(site)).row_bytes.middle();
  const bool written = partial_aggregate_of(at.observed, at.observed.stages[site.stage].shuffle) == site;
  const OperatorEstimates& solved = at.estimates.at(site);
  return written && solved.source == Source::measured ? std::optional{solved.row_bytes.middle()} : std::nullopt;
}

bool has_leading_keys(const Aggregate& aggregate, const Lowering& at) {
  const auto* before = at.stage().holder_beneath(at.op()).runs<Aggregate>();
  const std::size_t keys = aggregate.keys.size();
  return before != nullptr && before->strategy == Aggregate::Strategy::hash && keys > 0 && before->keys.size() > keys &&
         std::ranges::is_permutation(aggregate.keys, std::span{before->keys}.first(keys), {}, &Column::identity,
                                     &Column::identity);
}

/// Whether its types and its generated code allow the first-level map.
bool has_fast_map(const Aggregate& aggregate, const sparkplan::Node& node) {
  const auto is_nested = [](const auto& key) { return key->type.kind == sparkplan::DataType::Kind::nested; };
  return !node.codegen_stage.empty() && std::ranges::none_of(aggregate.keys, is_nested) &&
         std::ranges::none_of(aggregate.buffer, [](const auto& field) { return field->type.is_wide_decimal(); });
}

HashAggregate hash_map(const Aggregate& aggregate, const Lowering& at) {
  const OperatorEstimates& solved = at.solved();
  HashAggregate map{solved.grouping,  aggregate.gives_buffers, has_fast_map(aggregate, *at.op().node),
                    solved.key_bytes, solved.buffer_bytes,     has_leading_keys(aggregate, at)};
  const std::optional<double> entry = shuffled_entry_bytes(at, at.site);
  if (!entry || aggregate.keys.empty()) return map;
  // Apart, the key and the buffer have one more word of null bits.
  map.key_bytes = aggregate.buffer.empty() ? *entry : std::clamp(map.key_bytes, 8.0, std::max(*entry - 8, 8.0));
  map.buffer_bytes = aggregate.buffer.empty() ? 0 : to_digits(std::max(*entry + 8 - map.key_bytes, 0.0), 7);
  return map;
}

/// What a group keeps of each row, at the aggregation that is given the rows themselves.
void size_values(const Lowering& at, Site site, ObjectAggregate& objects) {
  const ObservedOperator& op = at.observed.at(site);
  const Aggregate& aggregate = *op.runs<Aggregate>();
  const Site input{site.stage, op.inputs.front()};
  const double rows = at.observed.at(input).rows.total;
  double value = std::max(at.estimates.at(input).row_bytes.middle() - objects.key_bytes, 8.0);
  if (aggregate.any_retains(Retains::counted_values)) value += assumed::kCountOfValue;
  if (const auto entry = shuffled_entry_bytes(at, site); entry && rows > 0) {
    constexpr double kArrayHeader = 24;
    const double kept = std::max(*entry - objects.key_bytes - kArrayHeader, 0.0) * op.rows.total / rows;
    // A list keeps every value, so it measures them. A set or a sketch keeps a part.
    if (kept > value || (aggregate.any_retains(Retains::all_values) && kept >= 1)) value = kept;
    objects.retained = to_digits(kept / value, 6);
  } else if (!aggregate.collects()) {
    objects.retained = {0.01, 1};
  }
  objects.value_bytes = to_digits(value, 6);
}

Stream object_map(const Aggregate& aggregate, const Lowering& at) {
  const std::optional<Site> partial = merged_aggregate_of(at.observed, at.site);
  ObjectAggregate objects{at.solved().grouping, !partial && aggregate.gives_buffers && !aggregate.takes_buffers,
                          at.solved().key_bytes};
  objects.set = aggregate.any_retains(Retains::distinct_values) || aggregate.any_retains(Retains::counted_values);
  objects.sort_based = aggregate.strategy == Aggregate::Strategy::sort;
  size_values(at, partial.value_or(at.site), objects);
  if (partial) objects.retained = 1;
  Stream out = at.add_counting(objects);
  // Collected values make rows that grow with the data, so the model is left to work out their width.
  if (aggregate.collects() && at.solved().source == Source::measured) out.op_width = at.solved().row_bytes;
  return out;
}

}  // namespace

Stream lower_operator(const Aggregate& aggregate, const Lowering& at) {
  if (!aggregate.holds_groups()) return at.inputs.front();
  return aggregate.strategy == Aggregate::Strategy::hash ? at.add_counting(hash_map(aggregate, at))
                                                         : object_map(aggregate, at);
}

}  // namespace spillway::inference
