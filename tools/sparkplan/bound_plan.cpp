#include "tools/sparkplan/bound_plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/connected_components.hpp>

namespace spillway::sparkplan {
namespace {

std::string type_name(const DataType& type) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"?", "number?", "int", "bigint", "fixed", "decimal", "string", "nested"});
  const std::string_view name = kNames.at(static_cast<std::size_t>(type.kind));
  return type.kind == DataType::Kind::decimal ? fmt::format("{}({},{})", name, type.precision, type.scale)
                                              : std::string{name};
}

}  // namespace

std::optional<eventlog::AccumulatorId> Node::metric(Metric wanted) const {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"number of output rows", "peak memory", "spill size", "data size", "shuffle records written", "records read",
       "number of files read", "size of files read", "data size of build side", "data sent to Python workers",
       "data returned from Python workers", "number of written files", "number of total state rows",
       "number of updated state rows", "number of removed state rows", "memory used by state",
       "estimated size of state only on current version"});
  constexpr auto kOfIceberg =
      std::to_array<std::pair<Metric, std::string_view>>({{Metric::files_read, "number of result data files"},
                                                          {Metric::file_bytes_read, "total data file size (bytes)"},
                                                          {Metric::files_written, "number of added data files"}});
  const auto is_wanted = [&](const eventlog::PlanMetric& each) {
    return each.name == kNames.at(static_cast<std::size_t>(wanted)) ||
           std::ranges::count(kOfIceberg, std::pair{wanted, std::string_view{each.name}}) > 0;
  };
  const auto found = std::ranges::find_if(metrics, is_wanted);
  return found != metrics.end() ? std::optional{found->id} : std::nullopt;
}

std::string to_string(const BoundPlan& plan) {
  std::string text;
  for (NodeIndex index = 0; index < plan.nodes.size(); ++index) {
    const Node& node = plan.nodes[index];
    std::vector<std::string> columns;
    for (const ColumnRef& column : node.output) columns.push_back(column->name + ":" + type_name(column->type));
    text += fmt::format("{} {}{}({}) [{}]\n", index, node.as<Unknown>() != nullptr ? "unknown " : "", node.name,
                        fmt::join(node.inputs, ", "), fmt::join(columns, ", "));
  }
  return text;
}

std::vector<NodeIndex> fragment_roots(const BoundPlan& plan) {
  boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS> pipelined{plan.nodes.size()};
  for (NodeIndex reader = 0; reader < plan.nodes.size(); ++reader) {
    for (const NodeIndex input : plan.nodes[reader].inputs) {
      const Node& node = plan.nodes[input];
      if (node.as<Exchange>() == nullptr && node.as<BroadcastExchange>() == nullptr) {
        boost::add_edge(reader, input, pipelined);
      }
    }
  }
  std::vector<NodeIndex> fragment(plan.nodes.size());
  std::vector<NodeIndex> roots(boost::connected_components(pipelined, fragment.data()));
  for (NodeIndex node = 0; node < fragment.size(); ++node) roots[fragment[node]] = node;  // a root comes last
  for (NodeIndex& each : fragment) each = roots[each];
  return fragment;
}

}  // namespace spillway::sparkplan
