#include <fmt/format.h>

#include "model/config/units.h"
#include "tools/report/commands/reports.h"
#include "tools/report/data/prediction_json.h"
#include "tools/report/document/phrases.h"
#include "tools/report/document/text.h"
#include "tools/report/figures/figures.h"

namespace spillway::report {
namespace {

/// Rows of a name, a figure and a note.
class FactTable {
 public:
  void add(std::string name, std::string figure, std::string note = {}) {
    table_.rows.push_back({std::move(name), std::move(figure), {std::move(note), Tone::muted}});
  }
  /// Leaves out a region that is empty.
  void add(std::string name, Bytes size, std::string note = {}) {
    if (size > 0_B) add(std::move(name), format_size(size), std::move(note));
  }
  Table finish() { return std::move(table_); }

 private:
  Table table_{{{"", Align::left}, {""}, {"", Align::prose}}};
};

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
  FactTable facts;
  std::string request = layout.container_enforced ? "the manager kills it above this" : "nothing enforces it";
  if (layout.granted != layout.container) request += fmt::format("; rounded up from {}", format_size(layout.container));
  if (!layout.worker_type.empty()) request += fmt::format("; a {} worker", layout.worker_type);
  facts.add("Container", layout.granted, request);
  facts.add("  Heap", layout.heap,
            fmt::format("-Xmx, with the {} collector{}", to_string(layout.collector),
                        layout.compressed_pointers ? "" : "; object pointers take 8 bytes instead of 4"));
  facts.add("    Survivor space", layout.heap - layout.usable_heap, "the collector keeps it from Spark");
  facts.add("    Reserved", layout.reserved, "fixed");
  facts.add("    User memory", layout.user, "for objects that Spark does not track");
  facts.add("    Pool", layout.unified, "shared by execution and storage");
  facts.add("      Storage region", layout.storage_region, "execution evicts no cache from this part");
  facts.add("  Off-heap pool", layout.off_heap, "holds the pages of sorts, joins and aggregates");
  facts.add("  PySpark memory", layout.pyspark,
            layout.python_worker_limit ? format_size(layout.python_worker_limit) + " for each worker" : "");
  facts.add("  Overhead", layout.overhead, "for the JVM itself, native buffers and other processes");
  return facts.finish();
}

Table task_table(const Layout& layout) {
  FactTable facts;
  facts.add("Slots", format_count(layout.slots), "tasks that one executor runs at once");
  facts.add("A task's share", layout.task_max, "1/N of the pool, with every slot busy and nothing cached");
  facts.add("Its guarantee", layout.task_min, "1/2N: below this a task waits for memory instead of spilling");
  facts.add("Page", layout.page, "the step in which sorts, joins and aggregates take memory");
  return facts.finish();
}

Table cluster_table(const Layout& layout, const Node& node) {
  FactTable facts;
  if (const auto count = layout.executors_per_node) {
    std::string left = "on an empty node";
    if (node.memory) left += fmt::format("; {} unused", format_size(*node.memory - layout.granted * *count));
    if (node.cores) {
      const double spare = *node.cores - (static_cast<double>(layout.cores) * *count);
      left += spare >= 0
                  ? fmt::format("; {:g} of {:g} cores unused", spare, *node.cores)
                  : fmt::format("; their {:g} task cores share the node's {:g}", *node.cores - spare, *node.cores);
    }
    facts.add("Executors per node", format_count(*count), left);
  }
  facts.add("Executors", executor_count(layout),
            layout.executors_granted < layout.executors_requested ? "as many as the nodes hold beside the driver" : "");
  facts.add("Driver container", layout.driver_container, "with a heap of " + format_size(layout.driver_heap));
  return facts.finish();
}

Document cuts_document(const results::LayoutResult& result) {
  const Node& node = result.cluster.node;
  Document document{fmt::format("Ways to cut a node of {} and {:g} cores", format_size(node.memory), *node.cores),
                    describe_cluster(result.cluster)};
  Table table{{{"--executor-cores"},
               {"--executor-memory"},
               {"Per node"},
               {"Container"},
               {"Pool"},
               {"A task's share"},
               {"Unused memory"},
               {"Unused cores"}}};
  for (const auto& [conf, layout, memory, cores] : *result.cuts) {
    table.rows.push_back({{format_count(layout.cores), Tone::strong},
                          {to_spark_size(layout.heap), Tone::strong},
                          format_count(layout.executors_per_node.value_or(0)),
                          format_size(layout.granted),
                          format_size(layout.unified),
                          format_size(layout.task_max),
                          format_size(memory),
                          format_number(cores)});
  }
  document.add(std::move(table));
  document.add(Paragraph{result.cuts->empty()
                             ? "No executor that Spark accepts fits on this node."
                             : "Each row has the largest heap that fills an empty node. Add its two flags to see the "
                               "layout in full. Which is best depends on the job: `spillway recommend` finds out.",
                         Tone::muted});
  return document;
}

CsvRow layout_row(const Layout& layout) {
  return {layout.cores,       layout.heap,     layout.unified,  layout.storage_region,     layout.user,
          layout.off_heap,    layout.overhead, layout.pyspark,  layout.container,          layout.granted,
          layout.page,        layout.task_min, layout.task_max, layout.executors_per_node, layout.executors_granted,
          layout.cannot_start};
}

}  // namespace

Document layout_document(const results::LayoutResult& result, Medium medium) {
  if (result.cuts) return cuts_document(result);
  const Layout& layout = result.layout;
  Document document{result.name.empty() ? "Executor layout" : result.name,
                    describe_cluster(result.cluster) + ", " + describe_executors(layout, result.dynamic_allocation)};
  document.add(layout_lead(layout));
  document.add(Heading{"One executor"});
  if (medium == Medium::page) document.add(container_figure(layout));
  document.add(executor_table(layout));
  document.add(Heading{"Its tasks"});
  document.add(task_table(layout));
  if (result.cluster.manager != Manager::local) {
    document.add(Heading{"The cluster"});
    document.add(cluster_table(layout, result.cluster.node));
  }
  document.add(Heading{"Assumptions"});
  document.add(Bullets{result.unmodelled});
  return document;
}

Json layout_json(const results::LayoutResult& result) {
  Prediction refusal{.verdict = Verdict::fails};
  if (const auto& why = result.layout.cannot_start)
    refusal.failure = {FailureKind::cannot_start, std::nullopt, 1, *why};
  const auto cut_json = [](const results::NodeCut& cut) {
    return Json::object({{"conf", json_object(cut.conf)},
                         {"layout", layout_fields(cut.layout)},
                         {"stranded_memory_bytes", cut.stranded_memory},
                         {"stranded_cores", cut.stranded_cores}});
  };
  return json_answer().merge(
      Json::object({{"conf", json_object(result.conf)},
                    {"verdict", results::only_if(refusal.failure.has_value(), name_of(refusal.verdict))},
                    {"failure", failure_json(refusal)},
                    {"layout", layout_fields(result.layout)},
                    {"cuts", result.cuts ? json_array(*result.cuts, cut_json) : Json{}},
                    {"unmodelled", json_array(result.unmodelled)}}));
}

std::string layout_csv(const results::LayoutResult& result) {
  std::vector<CsvRow> rows{{"cores", "heap_bytes", "unified_bytes", "storage_region_bytes", "user_bytes",
                            "off_heap_bytes", "overhead_bytes", "pyspark_bytes", "container_bytes", "granted_bytes",
                            "page_bytes", "task_min_bytes", "task_max_bytes", "executors_per_node", "executors_granted",
                            "cannot_start"}};
  if (result.cuts) {
    for (const auto& cut : *result.cuts) rows.push_back(layout_row(cut.layout));
  } else {
    rows.push_back(layout_row(result.layout));
  }
  return csv_text(rows);
}

}  // namespace spillway::report
