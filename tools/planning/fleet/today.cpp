#include <fmt/format.h>

#include <algorithm>

#include "model/cluster/summary/cost.h"
#include "model/config/effective_cluster.h"
#include "model/config/spelling.h"
#include "tools/eventlog/totals.h"
#include "tools/planning/fleet/plan_steps.h"

namespace spillway::planning {
namespace {

/// The settings in which a log may name the type of its executors' nodes.
constexpr auto kNodeTypeKeys = std::to_array<const char*>(
    {"spark.databricks.workerNodeTypeId", "spark.databricks.clusterUsageTags.clusterNodeType",
     "spark.kubernetes.executor.node.selector.node.kubernetes.io/instance-type",
     "spark.kubernetes.node.selector.node.kubernetes.io/instance-type"});

std::string named_node_type(const input::Input& run) {
  for (const char* key : kNodeTypeKeys) {
    if (run.log && run.log->run.settings && run.log->run.settings->contains(key)) return run.log->run.settings->at(key);
  }
  return run.log ? std::string{compute_layout(run.shape).worker_type} : "";
}

/// The hosts on which a log had executors.
struct LoggedHosts {
  int most = 0;      ///< at one time
  int crowding = 0;  ///< the most executors on one of them
  double mean = 0;   ///< over the application's time
};

LoggedHosts hosts_of(const eventlog::ObservedRun& run) {
  using Changes = std::vector<std::pair<eventlog::Millis, int>>;
  const eventlog::Millis end = run.end.value_or(run.last_seen);
  std::map<std::string_view, Changes> executors_on;
  eventlog::Millis first = end;
  for (const auto& executor : run.executors) {
    if (executor.id == "driver" || !executor.added) continue;
    executors_on[executor.host].insert(executors_on[executor.host].end(),
                                       {{*executor.added, 1}, {executor.removed.value_or(end + 1), -1}});
    first = std::min(first, *executor.added);
  }
  LoggedHosts hosts;
  Changes all;
  // A host is paid for while its executor starts, which is taken to last as long as the first one's start did.
  const double starting = eventlog::seconds_between(run.start.value_or(first), first);
  for (const auto& [host, changes] : executors_on) {
    const auto [from, to] = std::ranges::minmax(changes);
    all.insert(all.end(), {from, to});
    hosts.mean += (starting + eventlog::seconds_between(from.first, to.first)) /
                  std::max(starting + eventlog::seconds_between(first, end + 1), 0.001);
    hosts.crowding = std::max(hosts.crowding, eventlog::most_at_once(changes));
  }
  hosts.most = eventlog::most_at_once(std::move(all));
  return hosts;
}

/// What the log shows that does not go with nodes of this type.
std::string contradiction(const LoggedHosts& hosts, const Layout& on_node, const scenario::NodeType& type) {
  const std::string name = type.name.empty() ? "the node that you gave" : type.name;
  const int fitting = std::min(on_node.executors_per_node.value_or(kMaxExecutors),
                               static_cast<int>(type.node.cores.value_or(kMaxExecutors)) / on_node.cores);
  if (hosts.crowding > fitting) {
    return fmt::format(
        "The log has {} executors on one host, and {} has the cores and memory for {}. Today's cost is that of the "
        "log's hosts at this price, which may be too low.",
        hosts.crowding, name, fitting);
  }
  if (hosts.most < 2 || 2 * hosts.crowding > fitting) return "";
  return fmt::format(
      "The log's executors fill at most half of {}. Today's cost is that of whole hosts, which is too high if other "
      "jobs share them.",
      name);
}

}  // namespace

input::Input load_run(const std::string& source, const PlanOptions& options) {
  input::Input run = options.load(source);
  input::require_workload(run);
  if (!options.from) return run;
  run.shape.cluster.node = options.from->node;
  for (auto& named : run.shapes) named.shape.cluster.node = options.from->node;
  return run;
}

const scenario::NodeType* find_node_type(const std::vector<scenario::NodeType>& types, std::string_view name) {
  const auto found = std::ranges::find(types, to_lower(name), [](const auto& type) { return to_lower(type.name); });
  return found == types.end() ? nullptr : &*found;
}

results::RunFigures run_figures(const Prediction& prediction, const Shape& shape) {
  results::RunFigures figures{prediction.verdict, prediction.seconds.median, prediction.cost};
  if (figures.seconds > 0) {
    figures.low = prediction.seconds.low / figures.seconds;
    figures.high = prediction.seconds.high / figures.seconds;
  }
  // Under dynamic allocation a job holds no more executors than its widest stage can use.
  const Layout& layout = prediction.layout;
  std::int64_t executors = layout.executors_granted;
  if (const DynamicAllocationConf dynamic = resolve_conf(shape).scheduling.dynamic;
      dynamic.enabled && figures.finishes()) {
    std::int64_t tasks = 0;
    for (const StagePrediction& stage : prediction.stages) tasks = std::max(tasks, stage.tasks);
    executors = std::min(executors,
                         std::max<std::int64_t>((tasks + layout.slots - 1) / layout.slots, dynamic.initial_executors));
  }
  if (executors < kMaxExecutors)
    figures.nodes = nodes_held(layout, effective_cluster(shape), static_cast<int>(executors));
  return figures;
}

RunToday::RunToday(const std::string& source, const PlanOptions& options) : input{load_run(source, options)} {
  Shape& shape = input.shape;
  if (!options.price_list.empty()) shape.cluster.nodes = input.unchanged.cluster.nodes;  // --nodes limits the new ones
  if (shape.cluster.node != Node{}) node = {options.from ? options.from->name : "", shape.cluster.node};
  if (const std::string named = named_node_type(input); !named.empty()) {
    const scenario::NodeType* listed = find_node_type(options.price_list, named);
    if (node && (listed == nullptr || listed->node != node->node)) {
      notes.push_back("The log ran on " + quote(named) +
                      (listed == nullptr
                           ? ", which is not among the node types. Today's cost takes the price that you gave."
                           : ", and not on the node that you gave. Today's cost follows the log."));
    }
    if (listed != nullptr) node = *listed;
  }
  const Cluster cluster = effective_cluster(shape);
  if (billing_of(cluster).sold == Sold::resources) node.reset();
  shape.cluster.node = node ? node->node : Node{};
  const Shape on_node = shape;

  Shape as_logged = shape;
  as_logged.cluster.node = {};
  as_logged.cluster.nodes.reset();
  const auto size_of = [](const Layout& layout) {
    return std::tuple{layout.executors_requested, layout.cores, layout.granted};
  };
  const bool same_executors =
      input.log && size_of(compute_layout(as_logged)) == size_of(compute_layout(input.log->shape));
  if (same_executors) shape = as_logged;
  measured = replay = try_simulate(input.workload, shape, options.simulation);
  figures = run_figures(measured, shape);
  if (!same_executors) return;

  const eventlog::ObservedRun& run = input.log->run;
  if (is_as_logged(input, options.simulation)) {
    const double seconds = eventlog::totals_of(run).overall.seconds;
    const bool both_finish = results::finishes(replay) && run.outcome == eventlog::RunOutcome::succeeded;
    if (both_finish && seconds * replay.seconds.median > 0) correction = seconds / replay.seconds.median;
    measured = corrected(replay);
    measured.seconds = {seconds, seconds, seconds};
  }
  const Layout packed = compute_layout(on_node);
  const LoggedHosts hosts = hosts_of(run);
  std::optional<int> nodes = run_figures({.verdict = Verdict::inconclusive, .layout = packed}, on_node).nodes;
  double mean_nodes = nodes.value_or(0);
  // On Kubernetes a log shows each pod's address, and not its node.
  if (hosts.most > 0 && cluster.manager != Manager::kubernetes && billing_of(cluster).sold != Sold::resources) {
    nodes = hosts.most + nodes_beside_workers(cluster);
    mean_nodes = hosts.mean + nodes_beside_workers(cluster);
    if (const std::string note = node ? contradiction(hosts, packed, *node) : ""; !note.empty()) notes.push_back(note);
  }
  measured.cost.node_hours = results::only_if(nodes.has_value(), mean_nodes * measured.seconds.median / 3600);
  measured.cost.amount = billed(measured.cost, effective_cluster(on_node), measured.seconds.median).amount;
  figures = run_figures(measured, shape);
  figures.nodes = nodes;
}

Prediction RunToday::corrected(Prediction prediction) const {
  Ranged<double>& seconds = prediction.seconds;
  Cost& cost = prediction.cost;
  // Below the platform's minimum, time costs nothing.
  const double least = billing_of(effective_cluster(input.shape)).minimum_seconds;
  const double billed_more =
      seconds.median > 0 ? std::max(seconds.median * correction, least) / std::max(seconds.median, least) : 1;
  for (double* figure : {&seconds.median, &seconds.low, &seconds.high, &cost.core_hours, &cost.gib_hours})
    *figure *= correction;
  if (cost.node_hours) *cost.node_hours *= correction;
  if (cost.amount) *cost.amount *= billed_more;
  cost.unit_hours *= billed_more;
  return prediction;
}

}  // namespace spillway::planning
