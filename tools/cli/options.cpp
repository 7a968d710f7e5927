#include <algorithm>
#include <array>

#include "tools/cli/command.h"
#include "tools/library/request.h"

namespace spillway::cli {
namespace {

using enum OptionKind;

OptionGroup settings_group() {
  OptionGroup group{"Settings", {}};
  for (const auto& each : library::kDedicatedFlags)
    group.options.push_back({each.name, value, each.placeholder, each.key});
  group.options.insert(
      group.options.end(),
      {{"--conf", repeated, "KEY=VALUE", "any Spark setting; settings given here beat those of the input", "-c"},
       {"--unset", repeated, "KEY", "return a setting to its default"},
       {"--submit", value, "LINE", "a pasted spark-submit, gcloud dataproc or aws emr command, or a script"},
       {"--properties-file", input_file, "FILE", "a spark-defaults.conf, a SparkApplication, or EMR's JSON"}});
  return group;
}

OptionGroup cluster_group() {
  return {"Cluster",
          {{"--platform", value, "NAME", "emr, emr-serverless, dataproc, databricks or glue (default: a log's)"},
           {"--node-memory", value, "SIZE", "the memory that one node may hand out, such as 112g"},
           {"--node-cores", value, "N", "the cores that one node may hand out"},
           {"--node-disk", value, "SIZE", "one node's local disk"},
           {"--node-cpus", value, "N", "the cores that a node really has, where it hands out more"},
           {"--node-disk-speed", value, "SPEED", "what a node's tasks share of its disk, such as 500m a second"},
           {"--node-network-speed", value, "SPEED", "and of its network, such as 1g or 10Gbps"},
           {"--node-price", value, "PRICE", "of one node for an hour, in any currency"},
           {"--nodes", value, "N", "how many nodes there are"},
           {"--spark-version", value, "VERSION", "whose defaults and rules apply, such as 3.5"},
           {"--language", value, "LANGUAGE", "jvm, python or r"}}};
}

OptionGroup simulation_group() {
  return {"Simulation",
          {{"--scale", repeated, "[NAME=]X", "X times the rows of all tables, or of one; NAME=fixed never grows"},
           {"--trials", value, "N", "how often to simulate each shape (default: by the size of the job)"},
           {"--seed", value, "N", "the same seed gives the same result (default: 1)"},
           {"--threads", value, "N", "changes the speed, never the result (default: one for each core)"},
           {"--max-work", value, "STEPS", "the limit on work for one input (default: 1e10)"}}};
}

OptionGroup log_group() {
  return {"Event logs",
          {{"--attempt", value, "ID", "the application attempt to read (default: the last)"},
           {"--timeout", value, "DURATION", "how long a History Server may take for 64 KiB (default: 30s)"}}};
}

OptionGroup output_group() {
  return {"Output",
          {{"--json", flag, "", "print JSON instead of text"},
           {"--csv", flag, "", "print CSV instead of text"},
           {"--html", output_file, "FILE", "also write a report, as one self-contained page"},
           {"--help", flag, "", "print this help", "-h"}}};
}

}  // namespace

std::vector<OptionGroup> option_groups(const Command& command) {
  std::vector<OptionGroup> groups{{"Options", command.options}, settings_group(), cluster_group()};
  if (command.simulates) groups.push_back(simulation_group());
  groups.push_back(log_group());
  groups.push_back(output_group());
  return groups;
}

std::vector<Option> all_options(const Command& command) {
  std::vector<Option> options;
  for (const auto& group : option_groups(command)) std::ranges::copy(group.options, std::back_inserter(options));
  return options;
}

bool is_for_loading(std::string_view name) {
  return std::ranges::any_of(std::array{settings_group(), cluster_group(), log_group()}, [&](const OptionGroup& group) {
    return std::ranges::count(group.options, name, &Option::name) > 0;
  });
}

}  // namespace spillway::cli
