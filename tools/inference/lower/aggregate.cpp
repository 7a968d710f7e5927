#include <algorithm>

#include "tools/inference/attribute/peaks.h"
#include "tools/inference/lower/constants.h"
#include "tools/inference/lower/lowering.h"
#include "tools/inference/solve/size_fit.h"
#include "tools/inference/solve/solvers.h"

namespace spillway::inference {
namespace {

using sparkplan::Aggregate;
using sparkplan::Retains;

/// The size of its key and buffer as one row, where an exchange beside it measured that.
std::optional<double> shuffled_entry_bytes(const Lowering& at, Site site) {
  if (merged_aggregate_of(at.observations, site)) {
    return at.estimates.at({site.stage, at.observations.at(site).inputs.front()}).row_bytes.middle();
  }
  const auto* write = std::get_if<ShuffleWrite>(&at.observations.stages[site.stage].writes);
  const bool written = write != nullptr && partial_aggregate_of(at.observations, write->shuffle) == site &&
                       at.estimates.at(site).source == Source::measured;
  return written ? std::optional{at.estimates.at(site).row_bytes.middle()} : std::nullopt;
}

bool has_leading_keys(const Aggregate& aggregate, const Lowering& at) {
  const ObservedOperator* input = &at.observed_input();
  while (input->runs<sparkplan::Filter>() != nullptr || input->runs<sparkplan::Project>() != nullptr) {
    input = &at.stage().input_of(*input);
  }
  const auto* before = input->runs<Aggregate>();
  if (before == nullptr || before->strategy != Aggregate::Strategy::hash || aggregate.keys.empty() ||
      before->keys.size() <= aggregate.keys.size()) {
    return false;
  }
  return std::ranges::is_permutation(aggregate.keys, std::span{before->keys}.first(aggregate.keys.size()), {},
                                     &sparkplan::Column::identity, &sparkplan::Column::identity);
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
  const ObservedOperator& op = at.observations.at(site);
  const Aggregate& aggregate = *op.runs<Aggregate>();
  const Site input{site.stage, op.inputs.front()};
  const double rows = at.observations.at(input).rows.total;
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
  const std::optional<Site> partial = merged_aggregate_of(at.observations, at.site);
  ObjectAggregate objects{at.solved().grouping, !partial && aggregate.gives_buffers && !aggregate.takes_buffers,
                          at.solved().key_bytes};
  objects.set = aggregate.any_retains(Retains::distinct_values) || aggregate.any_retains(Retains::counted_values);
  objects.sort_based = aggregate.strategy == Aggregate::Strategy::sort;
  size_values(at, partial.value_or(at.site), objects);
  if (partial) objects.retained = 1;
  Stream out = at.add_counting(objects);
  // Collected values make rows that grow with the data, so the model is left to work out their width.
  if (aggregate.collects() && shuffled_entry_bytes(at, at.site)) out.op_width = at.solved().row_bytes;
  return out;
}

}  // namespace

Stream lower_operator(const Aggregate& aggregate, const Lowering& at) {
  if (!aggregate.holds_groups()) return at.inputs.front();
  return aggregate.strategy == Aggregate::Strategy::hash ? at.add_counting(hash_map(aggregate, at))
                                                         : object_map(aggregate, at);
}

}  // namespace spillway::inference
