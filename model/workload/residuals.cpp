#include "model/workload/residuals.h"

#include <fmt/format.h>

#include <set>

#include "model/workload/flow.h"

namespace spillway {
namespace {

/// The stage's first operator of that kind. One is added above its root if it has none.
template <typename Kind>
Operator& holder_in(Stage& stage, Kind added) {
  const auto found = std::ranges::find_if(stage.operators, is_any_of<Kind>);
  if (found != stage.operators.end()) return *found;
  return stage.operators.emplace_back(Operator{std::move(added), {stage.operators.size() - 1}});
}

/// The operators whose rows fill a hash table, a top-k, a result or a broadcast.
std::set<OperatorIndex> rows_held_whole(const Stage& stage) {
  std::set<OperatorIndex> held;
  for (const Operator& op : stage.operators) {
    if (const OperatorTraits traits = traits_of(op); traits.holds_input) held.insert(*blocked_input(op, traits));
  }
  if (std::holds_alternative<CollectWrite>(stage.write) || std::holds_alternative<BroadcastWrite>(stage.write))
    held.insert(stage.operators.size() - 1);
  return held;
}

/// Keeps of each size that can end the job the part between two quantiles, where 1 is the end that needs most memory.
void narrow_bounded_sizes(Workload& workload, Stage& stage, Estimate quantiles) {
  const auto narrow = [&](Estimate& size) { size = {size.at(quantiles.low), size.at(quantiles.high)}; };
  const auto narrow_kind = [&](auto& kind) {
    if constexpr (requires { kind.uncertain_sizes(); }) {
      for (Estimate* size : kind.uncertain_sizes()) narrow(*size);
    }
  };
  std::set<DatasetIndex> shuffles;
  for (Operator& op : stage.operators) {
    std::visit(narrow_kind, op.kind);
    if (const auto* read = std::get_if<ShuffleRead>(&op.kind)) shuffles.insert(read->shuffle);
    // Fewer keys make larger groups.
    if (auto* groups = std::get_if<ObjectAggregate>(&op.kind); groups != nullptr && groups->grouping.keys) {
      Estimate& keys = *groups->grouping.keys;
      keys = {keys.at(1 - quantiles.high), keys.at(1 - quantiles.low)};
    }
  }
  if (auto* files = std::get_if<FileWrite>(&stage.write); files != nullptr && files->fanout) narrow(*files->fanout);
  for (const OperatorIndex op : rows_held_whole(stage)) {
    if (auto& width = stage.operators[op].row_bytes) narrow(*width);
  }
  for (const DatasetIndex shuffle : shuffles) {
    for (HotKey& key : workload.shuffles[shuffle].keys.hot) narrow(key.share);
  }
}

void scale_held_rows(Stage& stage, const std::vector<Flow>& flows, Estimate factor) {
  for (const OperatorIndex op : rows_held_whole(stage)) {
    stage.operators[op].row_bytes = factor * std::max(flows[op].row_bytes, 1.0);
  }
  for (Operator& op : stage.operators) {
    if (auto* groups = std::get_if<ObjectAggregate>(&op.kind)) groups->retained = factor * groups->retained;
  }
}

void grow_python_workers(Stage& stage, Estimate more) {
  for (Operator& op : stage.operators) {
    auto* python = std::get_if<Python>(&op.kind);
    if (python != nullptr) (python->worker_bytes ? *python->worker_bytes : python->extra_bytes) += more;
  }
}

/// The factor's range takes the place of each operator's own, since a log has now shown their files.
void scale_spill_files(Stage& stage, Estimate factor) {
  for (Operator& op : stage.operators) {
    if (op.spill_compression) op.spill_compression = factor * op.spill_compression->middle();
  }
}

bool is_held_by_operators(const Residuals::value_type& residual) {
  return residual.first != Resource::untracked_heap && residual.first != Resource::user_objects;
}

}  // namespace

using ResidualUnit = ResourceTraits::Unit;

Estimate residual_of(const Residuals& residuals, Resource resource) {
  if (const auto found = residuals.find(resource); found != residuals.end()) return found->second;
  const ResidualUnit unit = traits_of(resource).unit;
  return {unit == ResidualUnit::factor ? 1.0 : 0.0, unit == ResidualUnit::bytes ? 0.0 : 1.0};
}

void add_residual(Residuals& residuals, Resource resource, Estimate more) {
  const auto [low, high] = residual_of(residuals, resource);
  const ResidualUnit unit = traits_of(resource).unit;
  Estimate sum{low + more.low, high + more.high};
  if (unit == ResidualUnit::factor) sum = {low * more.low, high * more.high};
  if (unit == ResidualUnit::quantiles) sum = {std::lerp(low, high, more.low), std::lerp(low, high, more.high)};
  residuals[resource] = sum;
}

std::string residual_in_words(Resource resource, Estimate value) {
  const auto range = [&](auto text) {
    return text(value.low) == text(value.high) ? text(value.low) : text(value.low) + " to " + text(value.high);
  };
  switch (traits_of(resource).unit) {
    case ResidualUnit::factor:
      return range([](double factor) { return fmt::format("{:.3g}", factor); }) + " times the model's";
    case ResidualUnit::quantiles:
      return range([](double part) { return fmt::format("{:.0f}%", 100 * part); }) + " of the way up their ranges";
    case ResidualUnit::bytes:
      break;
  }
  const std::string bytes = range([](double each) { return to_string(Bytes::checked(std::abs(each))); });
  const bool is_whole = resource == Resource::user_objects || resource == Resource::resident_heap ||
                        resource == Resource::container_limit;
  return is_whole ? bytes : fmt::format("{} {} than the model's", bytes, value.high < 0 ? "less" : "more");
}

Residuals& residuals_for(Workload& workload, StageIndex stage, Resource resource) {
  return is_of_stage(resource) ? workload.stages[stage].residuals : workload.evidence.residuals;
}

std::optional<Workload> apply_residuals(const Workload& workload) {
  const auto changes = [](const Stage& stage) { return std::ranges::any_of(stage.residuals, is_held_by_operators); };
  if (std::ranges::none_of(workload.stages, changes)) return std::nullopt;
  Workload applied = workload;
  for (StageIndex index = 0; index < applied.stages.size(); ++index) {
    Stage& stage = applied.stages[index];
    for (const auto& [resource, value] : stage.residuals) {
      if (resource == Resource::bounded_sizes) narrow_bounded_sizes(applied, stage, value);
      if (resource == Resource::held_rows) scale_held_rows(stage, nominal_flows(applied)[index], value);
      if (resource == Resource::python_worker) grow_python_workers(stage, value);
      if (resource == Resource::spill_files) scale_spill_files(stage, value);
      if (resource == Resource::pool) {
        Operator& holder = holder_in(stage, Unmodelled{"something that the plan does not show"});
        std::get<Unmodelled>(holder.kind).pool_bytes += value.middle();
        if (stage.residuals.contains(Resource::spill_files)) holder.spill_compression = kDefaultCompression;
      }
      if (resource == Resource::task_heap || resource == Resource::task_native) {
        auto& code = std::get<UserCode>(holder_in(stage, UserCode{}).kind);
        (resource == Resource::task_heap ? code.heap_bytes : code.native_bytes) += value;
      }
    }
    std::erase_if(stage.residuals, is_held_by_operators);
  }
  return applied;
}

Workload at_upper_bounds(Workload workload) {
  for (auto& [resource, value] : workload.evidence.residuals) value = value.high;
  for (Stage& stage : workload.stages) {
    stage.residuals.try_emplace(Resource::bounded_sizes, 1);
    for (auto& [resource, value] : stage.residuals) value = value.high;
  }
  return workload;
}

}  // namespace spillway
