#include <fmt/format.h>

#include "tests/support/catch.h"
#include "tests/support/plan_lines.h"
#include "tools/sparkplan/bound_plan.h"

namespace spillway::sparkplan {
namespace {

Node root_of(std::string_view line) {
  constexpr std::string_view kScan =
      "Scan parquet |FileScan parquet [id#1L,name#2,day#3]||struct<id:bigint,name:string,day:int>";
  return bind_plan(plan_of(fmt::format("{}\n {}", line, kScan)), {}, [](eventlog::AccumulatorId) { return true; })
      .nodes.back();
}

TEST_CASE("a write names its format, its partition columns and its buckets", "[bind]") {
  const auto write = [](std::string_view arguments) {
    const std::string_view command = "Execute InsertIntoHadoopFsRelationCommand";
    return std::get<Write>(
        root_of(fmt::format("{0}|{0} file:/orc, false, {1}, Overwrite, [id, name]", command, arguments)).kind);
  };
  const Write bucketed = write("[day#3], 8 buckets, bucket columns: [id], sort columns: [name], ORC, [path=/orc]");
  CHECK(bucketed.format == FileFormat::orc);
  CHECK(bucketed.partition_columns.value().size() == 1);
  CHECK(bucketed.buckets == 8);
  CHECK(bucketed.sorts_buckets);
  const Write plain = write("CSV, [path=/orc]");
  CHECK(plain.format == FileFormat::text);
  CHECK(plain.partition_columns.value().empty());
}

TEST_CASE("a window tells what it collects, and over how many rows", "[bind]") {
  const auto window = [](std::string_view function, std::string_view frame, std::string_view keys) {
    const std::string line = fmt::format("Window|Window [{} windowspecdefinition(specifiedwindowframe({})) AS x#9], {}",
                                         function, frame, keys);
    return std::get<Window>(root_of(line).kind);
  };
  const Window sliding = window("collect_set(name#2, 0, 0)", "RowFrame, -9, currentrow$()", "[id#1L ASC NULLS FIRST]");
  CHECK_FALSE(sliding.partitioned);
  CHECK(sliding.collected.at(0).retains == Retains::distinct_values);
  CHECK(sliding.collected.at(0).frame_rows == 10);
  const Window whole =
      window("collect_list(name#2, 0, 0)", "RowFrame, unboundedpreceding$(), unboundedfollowing$()", "[day#3]");
  CHECK(whole.partitioned);
  CHECK_FALSE(whole.collected.at(0).frame_rows);
  CHECK(window("sum(id#1L)", "RangeFrame, -9, currentrow$()", "[day#3]").collected.empty());
}

TEST_CASE("a frame with two bounds slides, and functions over one frame share it", "[bind]") {
  const auto over = [](std::string_view function, std::string_view frame) {
    return fmt::format("{} windowspecdefinition(day#3, specifiedwindowframe({}))", function, frame);
  };
  const std::string week = "RangeFrame, INTERVAL '-7' DAY, currentrow$()";
  const Node node = root_of(
      fmt::format("Window|Window [{} AS a#4, MakeDecimal({},17,2) AS b#5, {} AS c#6, {} AS d#7], [day#3]",
                  over("count(1)", week), over("sum(id#1L)", week), over("max(id#1L)", "RowFrame, -5, 4"),
                  over("percentile(id#1L, 0.5, 1, 0, 0, false)", "RowFrame, unboundedpreceding$(), currentrow$()")));
  CHECK(node.unknown.empty());
  CHECK(node.as<Window>()->sliding_ranges == 1);
  CHECK(node.as<Window>()->sliding_rows == 10);
  CHECK(node.as<Window>()->collected.at(0).retains == Retains::counted_values);
  CHECK(root_of(fmt::format("Window|Window [{} AS a#4]", over("top_words(name#2)", week))).unknown ==
        "the function top_words");
}

TEST_CASE("an aggregate function is harmless only if it is known to be", "[bind]") {
  const auto sorted = [](std::string_view function) {
    return root_of(fmt::format("|SortAggregate(key=[day#3], functions=[{}(name#2)])", function));
  };
  for (const char* function : {"partial_max", "finalmerge_first", "approx_percentile"}) {
    CHECK_FALSE(sorted(function).as<Aggregate>()->holds_groups());
    CHECK(sorted(function).unknown.empty());
  }
  for (const char* function : {"partial_collect_list", "collect_set", "listagg", "percentile", "median", "mode"}) {
    CHECK(sorted(function).as<Aggregate>()->holds_groups());
  }
  CHECK(sorted("partial_top_words").unknown == "the function top_words");
  CHECK(root_of("|CollectMetrics seen, [collect_list(id#1L, 0, 0) AS ids#9]").as<Unknown>() != nullptr);
  CHECK(root_of("|CollectMetrics seen, [count(1) AS n#9L]").as<Filter>() != nullptr);
}

TEST_CASE("a source or a sink is harmless only if it is known to be", "[bind]") {
  const auto scan = [](std::string_view line) {
    return std::get<Scan>(bind_plan(plan_of(line), {}, [](eventlog::AccumulatorId) { return true; }).nodes.back().kind);
  };
  CHECK(scan("|BatchScan orc s3://b/t[a#1] OrcScan DataFilters: [], Format: orc, ReadSchema: struct<a:int>").format ==
        "orc");
  CHECK(scan("|BatchScan db.t[a#1] db.t (branch=null) [filters=, groupedBy=] RuntimeFilters: []").iceberg);
  CHECK(scan("|BatchScan db.t[a#1] class com.example.Scan RuntimeFilters: []").source == Scan::Of::unknown);
  CHECK(scan("Scan JDBCRelation(t)|Scan JDBCRelation(t) [numPartitions=1] [a#1] PushedFilters: []").source ==
        Scan::Of::unknown);
  CHECK(scan("|Range (0, 9, step=1, splits=2)").source == Scan::Of::rows);
  CHECK(scan("Scan json |FileScan json [a#1] PushedFilters: [IsNotNull(a), EqualTo(a,1)], ReadSchema: x").source ==
        Scan::Of::files);
  CHECK(root_of("|AppendData IcebergWrite(table=db.t, format=ORC)").as<Write>()->may_fan_out);
  CHECK(root_of("|AppendData com.example.BulkLoad@1f").unknown == "the sink of AppendData");
  CHECK(root_of("|OverwriteByExpression NoopWrite").unknown.empty());
}

TEST_CASE("a plan of thousands of nodes in a chain is bound", "[bind]") {
  eventlog::Plan plan;
  for (std::size_t next = 1; next < 4000; ++next) plan.nodes.push_back({.name = "Filter", .children = {next}});
  plan.nodes.push_back({.name = "Range"});
  CHECK(bind_plan(plan, {}, [](eventlog::AccumulatorId) { return true; }).nodes.back().inputs.at(0) == 3998);
}

TEST_CASE("a state store is the same in each batch, and another for each operator", "[bind]") {
  const auto store = [](int op, int batch) {
    const std::string line = fmt::format(
        "StreamingDeduplicate|StreamingDeduplicate [name#2], state info [ checkpoint = s3://b/state, runId = 7, opId = "
        "{}, ver = {}, numPartitions = 4], 0, 0",
        op, batch);
    return std::get<Stateful>(root_of(line).kind).store;
  };
  CHECK(store(0, 1) == store(0, 2));
  CHECK(store(0, 1) != store(1, 1));
}

TEST_CASE("a function that is not Spark's own is a UDF", "[bind]") {
  CHECK(root_of("Project|Project [upper(UDF(name#2)) AS x#9]").calls_udf);
  CHECK_FALSE(root_of("Project|Project [__pivot_sum(id) AS `sum(id)`#8[0] AS x#9]").calls_udf);
  CHECK(root_of("|HashAggregate(keys=[], functions=[partial_sum(score(id#1L))])").calls_udf);
  CHECK(root_of("|Project [HiveSimpleUDF#com.example.Lower(name#2) AS x#9]").calls_udf);
  CHECK_FALSE(root_of("|Project [invoke(StructsToJsonEvaluator(Map(),Some(UTC)).evaluate(sort_array(name#2))) AS x#9]")
                  .calls_udf);
  CHECK(root_of("Filter|Filter (score(id#1L) > 3)").calls_udf);
  CHECK_FALSE(root_of("Project|Project [regexp_replace(name#2, a, b, 1) AS x#9, vendor_sum(id)#8]").calls_udf);
}

}  // namespace
}  // namespace spillway::sparkplan
