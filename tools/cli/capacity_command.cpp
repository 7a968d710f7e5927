#include "tools/cli/invocation.h"

namespace spillway::cli {
namespace {

ExitCode answer_capacity(Invocation& invocation) {
  const Capacity answer = capacity(invocation.arguments().inputs, invocation.fleet_question());
  for (const std::string& file : answer.files) invocation.protect(file);
  if (invocation.arguments().has("--calendar-out")) invocation.write("--calendar-out", answer.calendar);
  invocation.answer(answer);
  return ExitCode::answered;
}

}  // namespace

std::vector<Option> shared_cluster_options() {
  using enum OptionKind;
  return {{"--calendar", input_file, "FILE", "a CSV of the jobs' starts, deadlines, order and queues on one cluster"},
          {"--queue", repeated, "NAME=SHARE[:MOST]", "a YARN queue, such as etl=70%:90% (default: equal shares)"},
          {"--am-share", value, "PERCENT", "what application masters may take of a YARN queue (default: 10%)"},
          {"--min-nodes", value, "N", "autoscale from this many nodes up to --nodes (default: 0)"},
          {"--node-start-time", value, "DURATION", "autoscale, with nodes that take so long to start (default: 2m)"},
          {"--node-idle-time", value, "DURATION", "autoscale, and keep an empty node so long (default: 10m)"}};
}

Command capacity_command() {
  using enum OptionKind;
  Command command{
      .name = "capacity",
      .question = "How many nodes do these jobs need, on one cluster, to meet their deadlines?",
      .inputs = "INPUT...",
      .examples = {"spillway capacity scenarios/night --calendar scenarios/night/calendar.csv --node-types "
                   "scenarios/node_types.csv",
                   "spillway capacity logs/ --node-cores 15 --node-memory 112g --nodes 20 --calendar-out calendar.csv"},
      .options = shared_cluster_options(),
      .run = answer_capacity};
  command.options.insert(
      command.options.end(),
      {{"--calendar-out", output_file, "FILE", "also write the calendar, by default the logs' busiest day, to edit"},
       {"--deadline", value, "TIME", "for jobs without one: a time of day such as 06:00, or a duration such as 2h"},
       {"--max-slowdown", value, "PERCENT", "with no deadline at all, how much sharing may slow a job (default: 10%)"},
       {"--growth", value, "PERCENT", "size for this much more data, such as 50%"},
       {"--policy", input_file, "FILE", "settings for the jobs, such as `plan --policy-out` writes"},
       {"--node-types", input_file, "FILE", "size a cluster of each of these nodes: a CSV or JSON list with prices"},
       {"--to-node", repeated, "NAME", "only this node type (default: each)"},
       {"--from-node", value, "NAME", "the node type that the jobs run on today"}});
  return command;
}

}  // namespace spillway::cli
