#include <algorithm>
#include <array>
#include <map>

#include "model/config/spelling.h"
#include "tools/sparkplan/node_reader.h"

namespace spillway::sparkplan {
namespace {

/// Nodes that only mark how their child is run.
constexpr auto kWrappers = std::to_array<std::string_view>(
    {"WholeStageCodegen", "InputAdapter", "AdaptiveSparkPlan", "ShuffleQueryStage", "BroadcastQueryStage",
     "TableCacheQueryStage", "ResultQueryStage", "AQEShuffleRead", "CustomShuffleReader", "ReusedExchange",
     "ColumnarToRow", "RowToColumnar"});

/// Spark adds a table, a command, a number or `(skew=true)` to some names.
std::string_view operator_name(const eventlog::PlanNode& node) {
  return std::string_view{node.name}.substr(0, node.name.find_first_of(" ("));
}

bool is_exchange(const eventlog::PlanNode& node) {
  return operator_name(node) == "Exchange" || operator_name(node) == "BroadcastExchange";
}

/// Wherever a reused exchange is printed, it has the same metrics.
std::optional<eventlog::AccumulatorId> exchange_key(const eventlog::PlanNode& node) {
  return is_exchange(node) && !node.metrics.empty() ? std::optional{node.metrics.front().id} : std::nullopt;
}

/// The generated code that runs the children of `node`, which `own` runs.
std::string_view stage_beneath(const eventlog::PlanNode& node, std::string_view own) {
  if (operator_name(node) == "WholeStageCodegen") return node.name;
  return is_exchange(node) || node.name == "InputAdapter" ? "" : own;
}

bool is_written_by_maps(const eventlog::PlanMetric& metric) {
  return metric.name == "data size" || metric.name.starts_with("shuffle ");
}

bool runs_udf(const Node& node, std::span<const Term> line) {
  if (node.as<Aggregate>() != nullptr) return calls_user_function(bracket(line, Piece::Kind::round));
  const bool evaluates = node.name == "Filter" || node.as<Project>() != nullptr || node.as<Join>() != nullptr ||
                         node.as<Sort>() != nullptr || node.as<Window>() != nullptr;
  return evaluates && node.name != "SerializeFromObject" && calls_user_function(line);
}

/// Walks a logged plan from its leaves up. A chain of joins may be thousands of nodes deep.
struct Binder {
  struct Bound {
    NodeIndex node = 0;
    Output output;
  };
  struct Visit {
    const eventlog::PlanNode* logged = nullptr;
    std::string_view codegen_stage;
    std::vector<Bound> inputs;
  };

  const Description& description;
  const std::function<bool(eventlog::AccumulatorId)>& was_updated;
  Scope scope;
  std::map<std::optional<eventlog::AccumulatorId>, Bound> exchanges;
  BoundPlan plan;

  BoundPlan run(const eventlog::Plan& tree) && {
    std::vector<Visit> path;
    if (!tree.nodes.empty()) path.push_back({&tree.nodes.front()});
    while (!path.empty()) {
      const eventlog::PlanNode& logged = *path.back().logged;
      const std::size_t done = path.back().inputs.size();
      if (done < logged.children.size() && !exchanges.contains(exchange_key(logged))) {
        path.push_back({&tree.nodes[logged.children[done]], stage_beneath(logged, path.back().codegen_stage)});
        continue;
      }
      Bound bound = bind(std::move(path.back()));
      path.pop_back();
      if (!path.empty()) path.back().inputs.push_back(std::move(bound));
    }
    return std::move(plan);
  }

  NodeIndex add(Node node) {
    plan.nodes.push_back(std::move(node));
    return plan.nodes.size() - 1;
  }

  Bound bind(Visit visit) {
    const eventlog::PlanNode& logged = *visit.logged;
    const std::string_view name = operator_name(logged);
    if (logged.children.size() == 1 && std::ranges::find(kWrappers, name) != kWrappers.end()) {
      return unwrap(logged, name, std::move(visit.inputs.front()));
    }
    const auto key = exchange_key(logged);
    const auto known = exchanges.find(key);
    Bound bound = known != exchanges.end() ? known->second : bind_operator(visit, name);
    if (key) exchanges.try_emplace(key, bound);
    if (known != exchanges.end()) enter_scope(bound.output);
    if (plan.nodes[bound.node].as<Exchange>() != nullptr) bound.node = add_reader(bound.node, logged);
    return bound;
  }

  void enter_scope(const Output& output) {
    for (std::size_t place = 0; place < output.ids.size(); ++place) {
      if (output.ids[place]) scope.define(*output.ids[place], output.columns[place]);
    }
  }

  Bound unwrap(const eventlog::PlanNode& wrapper, std::string_view name, Bound bound) {
    Node& node = plan.nodes[bound.node];
    if (name == "WholeStageCodegen") {
      node.codegen_stage = wrapper.name;
      node.metrics.insert(node.metrics.end(), wrapper.metrics.begin(), wrapper.metrics.end());
    } else if (name == "ReusedExchange") {
      const List line = parse_list(wrapper.text);
      const auto renamed = shown_fields(description.in_full(bracket(line, Piece::Kind::square)));
      for (std::size_t place = 0; place < std::min(renamed.size(), bound.output.ids.size()); ++place) {
        if (const auto attribute = attribute_of(renamed[place])) bound.output.ids[place] = attribute->id;
      }
      enter_scope(bound.output);
    } else if ((name == "AQEShuffleRead" || name == "CustomShuffleReader") && node.as<ShuffleReader>() != nullptr) {
      node.kind = ShuffleReader{contains(wrapper.text, " local"), contains(wrapper.text, " skewed")};
    }
    return bound;
  }

  Bound bind_operator(Visit& visit, std::string_view name) {
    const eventlog::PlanNode& logged = *visit.logged;
    Node node{.name = std::string{name}, .metrics = logged.metrics};
    if (!is_exchange(logged)) node.codegen_stage = visit.codegen_stage;
    NodeText text{logged, parse_list(logged.text), {}, scope, description};
    for (Bound& input : visit.inputs) {
      if (plan.nodes[input.node].as<Subquery>() != nullptr) continue;
      node.inputs.push_back(input.node);
      text.inputs.push_back(std::move(input.output));
    }
    if (!text.inputs.empty()) text.output = text.inputs.front();
    node.kind = reader_for(name)(text);
    node.output = text.output.columns;
    node.calls_udf = runs_udf(node, text.arguments);
    node.unknown = std::move(text.unknown);
    if (node.as<Exchange>() != nullptr) std::erase_if(node.metrics, std::not_fn(is_written_by_maps));
    const bool may_merge = node.inputs.size() == 1 && node.as<Limit>() != nullptr;
    return {may_merge ? add_limit(std::move(node), logged) : add(std::move(node)), std::move(text.output)};
  }

  NodeIndex add_reader(NodeIndex exchange, const eventlog::PlanNode& logged) {
    Node reader{ShuffleReader{}, "ShuffleRead", {exchange}, plan.nodes[exchange].output, logged.metrics};
    std::erase_if(reader.metrics, is_written_by_maps);
    return add(std::move(reader));
  }

  /// A limit keeps its input's columns in each task. If it shuffles those rows, it runs again over them all.
  NodeIndex add_limit(Node limit, const eventlog::PlanNode& logged) {
    Node in_each_task = limit;
    in_each_task.output = plan.nodes[limit.inputs.front()].output;
    const auto written = limit.metric(Metric::records_written);
    if (!written || !was_updated(*written)) return add(std::move(limit));
    in_each_task.metrics.clear();
    Node exchange{Exchange{.origin = ShuffleOrigin::planner}, "Exchange", {}, in_each_task.output, logged.metrics};
    std::erase_if(exchange.metrics, std::not_fn(is_written_by_maps));
    exchange.inputs = {add(std::move(in_each_task))};
    limit.inputs = {add_reader(add(std::move(exchange)), logged)};
    limit.metrics.clear();
    std::get<Limit>(limit.kind).merges = true;
    return add(std::move(limit));
  }
};

}  // namespace

BoundPlan bind_plan(const eventlog::Plan& plan, std::span<const std::string_view> descriptions,
                    const std::function<bool(eventlog::AccumulatorId)>& was_updated) {
  Description description;
  for (const std::string_view text : descriptions) description.read(text);
  return Binder{description, was_updated}.run(plan);
}

}  // namespace spillway::sparkplan
