#include "model/workload/growth.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "model/workload/flow.h"
#include "model/workload/stage_graph.h"

namespace spillway {
namespace {

bool names_table(const std::string& name, const std::string& table) {
  return !table.empty() && ("." + to_lower(table)).ends_with("." + to_lower(name));
}

/// Every factor here is relative to `scale`, which the simulation applies afterwards.
class TableGrower {
 public:
  TableGrower(const Workload& workload, double scale, const TableScales& tables)
      : grown_{workload}, scale_{scale}, tables_{tables}, flows_{nominal_flows(workload)}, factors_(flows_.size()) {}

  Workload run() && {
    const StageGraph graph{grown_};
    for (const StageIndex stage : graph.order()) {
      for (Operator& op : grown_.stages[stage].operators)
        factors_[stage].push_back(op.inputs.empty() ? grow_read(op.kind) : grow_operator(stage, op));
    }
    for (Broadcast& broadcast : grown_.broadcasts) grow(broadcast.volume);
    for (Shuffle& shuffle : grown_.shuffles) {
      grow(shuffle.volume);
      Keys& keys = shuffle.keys;
      if (keys.distinct) grow_keys(*keys.distinct, keys.scaling, keys.growth, factor_of(shuffle));
    }
    return std::move(grown_);
  }

 private:
  [[nodiscard]] std::optional<double> own_scale(const std::string& table) const {
    const auto own = std::ranges::find_if(tables_, [&](const auto& each) { return names_table(each.first, table); });
    return own == tables_.end() ? std::nullopt : std::optional{own->second.at(scale_)};
  }

  [[nodiscard]] double factor_of(const auto& dataset) const {
    if (dataset.producer) return factors_[*dataset.producer].back();
    return own_scale(dataset.volume.source).value_or(scale_) / scale_;
  }

  double grow(Volume& volume) {
    const std::optional<double> own = own_scale(volume.source);
    if (!own) return 1;
    volume.scaling = Scaling::with_rows;
    volume.rows *= *own / scale_;
    return *own / scale_;
  }

  /// Returns the factor of the count's middle. `of_rows` is that of the rows which carry the keys.
  double grow_keys(Estimate& count, Scaling scaling, const KeyGrowth& growth, double of_rows) {
    if (scaling == Scaling::fixed) return 1;
    const double data = growth.table.empty() ? of_rows * scale_ : own_scale(growth.table).value_or(scale_);
    const double one = std::pow(data, growth.power.low) / scale_;
    const double other = std::pow(data, growth.power.high) / scale_;
    count = {count.low * std::min(one, other), count.high * std::max(one, other)};
    return std::sqrt(one * other);
  }

  double grow_read(OperatorKind& kind) {
    if (auto* parts = std::get_if<PartitionRead>(&kind)) return grow(parts->volume);
    if (const auto* read = std::get_if<ShuffleRead>(&kind)) return factor_of(grown_.shuffles[read->shuffle]);
    if (const auto* read = std::get_if<CacheRead>(&kind)) {
      const Cache& cache = grown_.caches[read->cache];
      return factors_[cache.producer][cache.stored_by];
    }
    auto& files = std::get<FileRead>(kind);
    const double factor = grow(files.volume);
    files.bytes = Bytes::checked(files.bytes.real() * factor);
    const Bytes count = Bytes::checked(std::round(static_cast<double>(files.count) * factor));
    if (files.count > 1) files.count = std::max<std::int64_t>(count.count(), 1);
    return factor;
  }

  /// The factor of an operator's output.
  double grow_operator(StageIndex stage, Operator& op) {
    const std::vector<double>& factors = factors_[stage];
    const OperatorTraits traits = traits_of(op);
    const double before = nominal_input(op, flows_[stage]).rows;
    const Flow after = combined_inputs(op, traits.rows, leading_input(op, flows_[stage]), [&](OperatorIndex input) {
      return Flow{flows_[stage][input].rows * factors[input]};
    });
    double factor = traits.rows_per_task || before <= 0 ? 1 : after.rows / before;
    if (auto* unknown = std::get_if<Unmodelled>(&op.kind)) unknown->pool_bytes *= std::ranges::max(factors);
    const auto grow_kind = [&](auto& kind) {
      if constexpr (requires { kind.grow(factor, states_); })
        kind.grow(before > 0 ? std::optional{factor} : std::nullopt, states_);
    };
    std::visit(grow_kind, op.kind);
    if (Grouping* grouping = grouping_of(op.kind); grouping != nullptr && grouping->keys) {
      factor = grow_keys(*grouping->keys, grouping->scaling, grouping->key_growth, factor);
    }
    if (auto* join = std::get_if<BroadcastJoin>(&op.kind); join != nullptr && join->estimate) {
      join->estimate = scaled_estimate(*join->estimate, factor_of(grown_.broadcasts[join->broadcast]));
    } else if (auto* merge = std::get_if<SortMergeJoin>(&op.kind); merge != nullptr && merge->switches) {
      BroadcastChoice& choice = *merge->switches;
      choice.estimate = scaled_estimate(choice.estimate, factors[op.inputs[choice.side == Side::left ? 0 : 1]]);
    }
    if (op.rows) *op.rows *= factor;
    return factor;
  }

  Workload grown_;
  double scale_;
  const TableScales& tables_;
  Flows flows_;
  std::vector<std::vector<double>> factors_;
  std::map<std::string, double> states_;
};

}  // namespace

std::optional<Workload> with_growth(const Workload& workload, double scale, const TableScales& tables) {
  if (workload.stages.empty() || (tables.empty() && scale == 1)) return std::nullopt;
  return TableGrower{workload, scale, tables}.run();
}

std::set<std::string> tables_read(const Workload& workload) {
  std::set<std::string> read;
  for (const Shuffle& shuffle : workload.shuffles) read.insert({shuffle.volume.source, shuffle.keys.growth.table});
  for (const Broadcast& broadcast : workload.broadcasts) read.insert(broadcast.volume.source);
  for (const Stage& stage : workload.stages) {
    for (const Operator& op : stage.operators) {
      if (const auto* files = std::get_if<FileRead>(&op.kind)) read.insert(files->volume.source);
      if (const auto* parts = std::get_if<PartitionRead>(&op.kind)) read.insert(parts->volume.source);
      if (const Grouping* grouping = grouping_of(op)) read.insert(grouping->key_growth.table);
    }
  }
  read.erase("");
  return read;
}

void require_tables(const TableScales& tables, const std::set<std::string>& read) {
  for (const auto& named : tables) {
    if (std::ranges::any_of(read, [&](const std::string& table) { return names_table(named.first, table); })) continue;
    throw InputError{"", "--scale", "no job reads a table named " + quote(named.first),
                     read.empty() ? R"(grow all rows with --scale X, or give a read its "source")"
                                  : fmt::format("name one of {:.400}", fmt::to_string(fmt::join(read, ", ")))};
  }
}

}  // namespace spillway
