#pragma once

#include <algorithm>
#include <string_view>

#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/eventlog/observed_run.h"

namespace spillway {

/// A node a line: a space for each level of depth, then with `|` between them its name, its text, its metrics as
/// `name=id;...`, its schema and its location. An empty name is the first word of the text.
inline eventlog::Plan plan_of(std::string_view lines) {
  constexpr std::size_t kMostNodes = 64;
  const auto take = [](std::string_view& text, char end) {
    const std::string_view taken = text.substr(0, text.find(end));
    text.remove_prefix(std::min(taken.size() + 1, text.size()));
    return taken;
  };
  eventlog::Plan plan;
  std::vector<std::size_t> ancestors;
  for (std::string_view line : split(lines, '\n')) {
    if (plan.nodes.size() == kMostNodes) break;
    const std::size_t depth = std::min(line.find_first_not_of(' '), line.size());
    line.remove_prefix(depth);
    ancestors.resize(std::min(ancestors.size(), std::max<std::size_t>(depth, 1)));
    if (!ancestors.empty()) plan.nodes[ancestors.back()].children.push_back(plan.nodes.size());
    ancestors.push_back(plan.nodes.size());
    eventlog::PlanNode& node = plan.nodes.emplace_back();
    node.name = take(line, '|');
    node.text = take(line, '|');
    if (node.name.empty()) node.name = node.text.substr(0, node.text.find_first_of(" ("));
    for (std::string_view metric : split(take(line, '|'), ';')) {
      const std::string name{take(metric, '=')};
      node.metrics.push_back({name, whole_number(metric).value_or(-1)});
    }
    node.read_schema = take(line, '|');
    node.location = line;
  }
  return plan;
}

}  // namespace spillway
