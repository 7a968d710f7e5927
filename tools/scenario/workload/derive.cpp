#include <fmt/format.h>

#include <algorithm>

#include "model/config/spelling.h"
#include "model/workload/flow.h"
#include "tools/scenario/forms/tables.h"
#include "tools/scenario/workload/draft.h"

namespace spillway::scenario {
namespace {

/// Keys that number at least this share of the rows are taken to grow with them, as ids do and countries do not.
constexpr double kNearUniqueShare = 0.2;
constexpr double kShareRounding = 1e-6;

std::optional<Json> stated_in(const std::optional<Json>& object, std::string_view key) {
  return object ? object->get(key) : std::nullopt;
}

Scaling usual_scaling(Estimate keys, double rows) {
  return rows > 0 && keys.middle() >= kNearUniqueShare * rows ? Scaling::with_rows : Scaling::fixed;
}

/// Unless the file says otherwise, an aggregation is partial where its stage writes a shuffle and none is beneath it.
/// Returns the last partial aggregation that feeds each shuffle, or null.
std::vector<const Operator*> mark_partial_aggregations(Draft& draft) {
  std::vector<const Operator*> feeding(draft.workload.shuffles.size());
  std::map<StageIndex, std::vector<bool>> above_shuffle;
  for (const auto& [index, aggregation, json] : draft.aggregations) {
    Stage& stage = draft.workload.stages[index];
    const auto* const write = std::get_if<ShuffleWrite>(&stage.write);
    if (write == nullptr) continue;
    std::vector<bool>& above = above_shuffle[index];
    while (above.size() <= aggregation) {
      const Operator& op = stage.operators[above.size()];
      above.push_back(is_any_of<ShuffleRead>(op) ||
                      std::ranges::any_of(op.inputs, [&](auto input) -> bool { return above[input]; }));
    }
    OperatorKind& kind = stage.operators[aggregation].kind;
    auto* const hashed = std::get_if<HashAggregate>(&kind);
    bool& partial = hashed != nullptr ? hashed->partial : std::get<ObjectAggregate>(kind).partial;
    if (!json.get("partial")) partial = !above[aggregation];
    if (partial) feeding[write->shuffle] = &stage.operators[aggregation];
  }
  return feeding;
}

/// A shuffle that says nothing of its keys has those of the partial aggregation that feeds it.
void share_key_counts(const std::vector<const Operator*>& partials, Draft& draft) {
  for (DatasetIndex index = 0; index < partials.size(); ++index) {
    if (partials[index] == nullptr || stated_in(draft.shuffle_json[index], "keys")) continue;
    const Grouping& grouping = *grouping_of(*partials[index]);
    draft.workload.shuffles[index].keys = {.distinct = grouping.keys, .scaling = grouping.scaling};
  }
}

/// A merged row has the columns of one side. The output of one merge may go into another, so this takes a few passes.
Flows flows_with_sized_merges(Draft& draft) {
  constexpr std::size_t kMostPasses = 8;
  Flows flows = nominal_flows(draft.workload);  // which refuses a cycle
  for (std::size_t pass = 0; pass < std::min(draft.merges.size(), kMostPasses); ++pass) {
    for (const auto& [stage, index, json] : draft.merges) {
      Operator& join = draft.workload.stages[stage].operators[index];
      const Flow& target = flows[stage][join.inputs.front()];
      const Flow& source = flows[stage][join.inputs.back()];
      if (!json.get("row_bytes") && !json.get("columns")) join.row_bytes = std::max(target.row_bytes, source.row_bytes);
      const bool on_read = std::get<SortMergeJoin>(join.kind).type == JoinType::right_outer;
      if (on_read && !json.get("rows")) join.rows = source.rows;
    }
    flows = nominal_flows(draft.workload);
  }
  return flows;
}

Estimate share_of(Json json, const Rule& rule, double whole, const std::string& whole_text) {
  const auto part = decoded<Estimate>(json, rule);
  if (part.high > whole * (1 + kShareRounding)) {
    json.fail(fmt::format("{} is more than the whole shuffle, which holds {}", json.shown(), whole_text),
              R"(make it smaller, or give a "share")");
  }
  return whole > 0 ? Estimate{std::min(part.low / whole, 1.0), std::min(part.high / whole, 1.0)} : Estimate{0};
}

void find_shares(Json list, const Flow& flow, std::vector<HotKey>& hot) {
  double sum = 0;
  auto key = hot.begin();
  for (const Json json : list.one_or_many()) {
    if (const std::optional<Json> bytes = json.get("bytes")) {
      key->share = share_of(*bytes, kSize, flow.bytes(), to_string(Bytes::checked(flow.bytes())));
    } else if (const std::optional<Json> rows = json.get("rows")) {
      key->share = share_of(*rows, kCount, flow.rows, fmt::format("{:g} rows", flow.rows));
    }
    sum += (key++)->share.low;
  }
  if (sum > 1 + kShareRounding) {
    list.fail(fmt::format("the shares of the hot keys add up to {:g}, which is over 1", sum), "make them smaller");
  }
}

}  // namespace

void derive_from_flows(Draft& draft) {
  Workload& workload = draft.workload;
  const std::vector<const Operator*> partials = mark_partial_aggregations(draft);
  share_key_counts(partials, draft);
  const Flows flows = flows_with_sized_merges(draft);
  for (StageIndex stage = 0; stage < flows.size(); ++stage) {
    for (const Flow& flow : flows[stage]) check_size(draft.stage_json[stage], flow);
  }

  // After a partial aggregation any key would look unique, so keys are held against the rows before it.
  const auto rows_behind = [&](DatasetIndex index) {
    const Shuffle& shuffle = workload.shuffles[index];
    const Operator* const partial = partials[index];
    return (partial != nullptr ? flows[*shuffle.producer][partial->inputs.front()] : shuffle_flow(shuffle, flows)).rows;
  };
  for (const auto& [stage, index, json] : draft.aggregations) {
    std::vector<Operator>& operators = workload.stages[stage].operators;
    Grouping& grouping = *grouping_of(operators[index].kind);
    if (!grouping.keys || json.get("scaling")) continue;
    const OperatorIndex input = operators[index].inputs.front();
    const auto* const read = std::get_if<ShuffleRead>(&operators[input].kind);
    grouping.scaling =
        usual_scaling(*grouping.keys, read != nullptr ? rows_behind(read->shuffle) : flows[stage][input].rows);
  }
  share_key_counts(partials, draft);  // again, with their scaling

  for (DatasetIndex index = 0; index < workload.shuffles.size(); ++index) {
    Shuffle& shuffle = workload.shuffles[index];
    const std::optional<Json>& json = draft.shuffle_json[index];
    const std::optional<Json> keys = stated_in(json, "keys");
    const Flow flow = shuffle_flow(shuffle, flows);
    if (keys && shuffle.keys.distinct && !keys->get("scaling"))
      shuffle.keys.scaling = usual_scaling(*shuffle.keys.distinct, rows_behind(index));
    if (const std::optional<Json> hot = stated_in(keys, "hot")) find_shares(*hot, flow, shuffle.keys.hot);
    if (const std::optional<Json> stored = stated_in(json, "compressed_bytes"))
      shuffle.compression = compression_of(*stored, flow.bytes(), json->get("compression").has_value());
  }
}

}  // namespace spillway::scenario
