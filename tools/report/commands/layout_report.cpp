#include "model/config/units.h"
#include "tools/report/figures/figures.h"
#include "tools/report/reports.h"

namespace spillway::report {
namespace {

/// Rows of a name, a figure and a note, without those of empty regions.
Table sizes_with_notes(std::vector<Row> rows) {
  std::erase_if(rows, [](const Row& row) { return row[1].text == "0" && row[0].text.starts_with(' '); });
  for (Row& row : rows) row[2].tone = Tone::muted;
  return {{left(""), "", prose("")}, std::move(rows)};
}

Lead layout_lead(const Layout& layout) {
  if (layout.cannot_start) return {Tone::bad, "CANNOT START", as_sentence(*layout.cannot_start)};
  std::string sentence =
      fmt::format("a task gets {} to {} of a {} pool, in a container of {}", format_size(layout.task_min),
                  format_size(layout.task_max), format_size(layout.off_heap > 0_B ? layout.off_heap : layout.unified),
                  format_size(layout.granted));
  if (layout.executors_per_node) sentence += fmt::format("; a node holds {}", *layout.executors_per_node);
  return {Tone::good, "STARTS", as_sentence(sentence)};
}

Table executor_table(const Layout& layout) {
  std::string request = layout.container_enforced ? "the manager kills it above this" : "nothing enforces it";
  if (layout.granted != layout.container) request += fmt::format("; rounded up from {}", format_size(layout.container));
  if (!layout.worker_type.empty()) request += fmt::format("; a {} worker", layout.worker_type);
  const std::string heap = fmt::format("-Xmx, with the {} collector{}", to_string(layout.collector),
                                       layout.compressed_pointers ? "" : "; object pointers take 8 bytes instead of 4");
  const std::string python =
      layout.python_worker_limit ? format_size(layout.python_worker_limit) + " for each worker" : "";
  return sizes_with_notes(
      {{"Container", format_size(layout.granted), request},
       {"  Heap", format_size(layout.heap), heap},
       {"    Survivor space", format_size(layout.heap - layout.usable_heap), "the collector keeps it from Spark"},
       {"    Reserved", format_size(layout.reserved), "fixed"},
       {"    User memory", format_size(layout.user), "for objects that Spark does not track"},
       {"    Pool", format_size(layout.unified), "shared by execution and storage"},
       {"      Storage region", format_size(layout.storage_region), "execution evicts no cache from this part"},
       {"  Off-heap pool", format_size(layout.off_heap), "holds the pages of sorts, joins and aggregates"},
       {"  PySpark memory", format_size(layout.pyspark), python},
       {"  Overhead", format_size(layout.overhead), "for the JVM itself, native buffers and other processes"}});
}

Table task_table(const Layout& layout) {
  return sizes_with_notes(
      {{"Slots", format_count(layout.slots), "tasks that one executor runs at once"},
       {"A task's share", format_size(layout.task_max), "1/N of the pool, with every slot busy and nothing cached"},
       {"Its guarantee", format_size(layout.task_min), "1/2N: below this a task waits for memory instead of spilling"},
       {"Page", format_size(layout.page), "the step in which sorts, joins and aggregates take memory"}});
}

Table cluster_table(const Layout& layout, const Node& node) {
  const bool fewer = layout.executors_granted < layout.executors_requested;
  std::vector<Row> rows{
      {"Executors", executor_count(layout), fewer ? "as many as the nodes hold beside the driver" : ""},
      {"Driver container", format_size(layout.driver_container), "with a heap of " + format_size(layout.driver_heap)}};
  if (const auto count = layout.executors_per_node) {
    const double taken = static_cast<double>(layout.cores) * *count;
    std::string note = "on an empty node";
    if (node.memory) note += fmt::format("; {} unused", format_size(*node.memory - layout.granted * *count));
    if (node.cores >= taken) note += fmt::format("; {:g} of {:g} cores unused", *node.cores - taken, *node.cores);
    if (node.cores.value_or(taken) < taken)
      note += fmt::format("; their {:g} task cores share the node's {:g}", taken, *node.cores);
    rows.insert(rows.begin(), {"Executors per node", format_count(*count), note});
  }
  return sizes_with_notes(rows);
}

Document cuts_document(const results::LayoutResult& result) {
  const Node& node = result.cluster.node;
  Document document{fmt::format("Ways to cut a node of {} and {:g} cores", format_size(node.memory), *node.cores),
                    describe_cluster(result.cluster)};
  Table table{{"--executor-cores", "--executor-memory", "Per node", "Container", "Pool", "A task's share",
               "Unused memory", "Unused cores"}};
  for (const auto& [conf, layout] : *result.cuts) {
    const auto [memory, cores] = results::stranded_on(node, layout);
    table.rows.push_back(
        {Cell{format_count(layout.cores), Tone::strong}, Cell{to_spark_size(layout.heap), Tone::strong},
         format_count(layout.executors_per_node.value_or(0)), format_size(layout.granted), format_size(layout.unified),
         format_size(layout.task_max), format_size(memory), format_number(cores)});
  }
  document.add(std::move(table));
  document.add_small_print(result.cuts->empty()
                               ? "No executor that Spark accepts fits on this node."
                               : "Each row has the largest heap that fills an empty node. Add its two flags to see the "
                                 "layout in full. Which is best depends on the job: `spillway recommend` finds out.");
  return document;
}

}  // namespace

Document document_of(const results::LayoutResult& result, Medium medium) {
  if (result.cuts) return cuts_document(result);
  const Layout& layout = result.layout;
  Document document{result.name.empty() ? "Executor layout" : result.name,
                    describe_cluster(result.cluster) + ", " + describe_executors(layout, result.dynamic_allocation)};
  document.add(layout_lead(layout));
  document.add(Heading{"One executor"});
  if (medium == Medium::page) document.add(container_figure(layout));
  document.add(executor_table(layout));
  document.add("Its tasks", task_table(layout));
  if (result.cluster.manager != Manager::local) document.add("The cluster", cluster_table(layout, result.cluster.node));
  document.add("Assumptions", Bullets{result.unmodelled});
  return document;
}

Json json_of(const results::LayoutResult& result) {
  Prediction refusal{.verdict = Verdict::fails};
  if (const auto& why = result.layout.cannot_start)
    refusal.failure = {FailureKind::cannot_start, std::nullopt, 1, *why};
  const auto cut_json = [&](const auto& cut) {
    const auto [memory, cores] = results::stranded_on(result.cluster.node, cut.second);
    return Json::object({{"conf", json_object(cut.first)},
                         {"layout", layout_json(cut.second)},
                         {"stranded_memory_bytes", memory},
                         {"stranded_cores", cores}});
  };
  return json_answer({{"conf", json_object(result.conf)},
                      {"verdict", only_if(refusal.failure.has_value(), name_of(refusal.verdict))},
                      {"failure", failure_json(refusal)},
                      {"layout", layout_json(result.layout)},
                      {"cuts", result.cuts ? json_array(*result.cuts, cut_json) : Json{}},
                      {"unmodelled", json_array(result.unmodelled)}});
}

std::string csv_of(const results::LayoutResult& result) {
  const auto row = [](const Layout& layout) -> Json {
    return layout_json(layout).set("cannot_start", layout.cannot_start);
  };
  return csv_text({"cores", "heap_bytes", "unified_bytes", "storage_region_bytes", "user_bytes", "off_heap_bytes",
                   "overhead_bytes", "pyspark_bytes", "container_bytes", "granted_bytes", "page_bytes",
                   "task_min_bytes", "task_max_bytes", "executors_per_node", "executors_granted", "cannot_start"},
                  result.cuts ? mapped(*result.cuts, [&](const auto& cut) { return row(cut.second); })
                              : std::vector{row(result.layout)});
}

}  // namespace spillway::report
