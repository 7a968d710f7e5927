#include <fmt/format.h>

#include <array>
#include <cmath>

#include "tests/support/catch.h"
#include "tests/support/plan_lines.h"
#include "tools/sparkplan/bound_plan.h"
#include "tools/sparkplan/syntax.h"

namespace spillway::sparkplan {
namespace {

BoundPlan bound(std::string_view lines, std::string_view description = "", bool updated = true) {
  return bind_plan(plan_of(lines), std::array{description}, [=](eventlog::AccumulatorId) { return updated; });
}

constexpr std::string_view kSales =
    "Scan parquet |FileScan parquet [id#1L,name#2,price#3,units#4]||"
    "struct<id:bigint,name:string,price:decimal(7,2),units:int>|InMemoryFileIndex(1 "
    "paths)[s3a://key:secret@b/sales/day=3]";

DataType type_of(std::string_view expression) {
  return bound(fmt::format("|Project [{} AS x#9]\n {}", expression, kSales)).nodes.back().output.at(0)->type;
}

template <typename Kind>
Kind root_of(std::string_view line) {
  return std::get<Kind>(bound(fmt::format("{}\n {}\n {}", line, kSales, kSales)).nodes.back().kind);
}

TEST_CASE("an expression bounds its distinct values", "[bind]") {
  const auto most_values = [](std::string_view expression) {
    return bound(fmt::format("|Project [{} AS x#9]\n {}", expression, kSales)).nodes.back().output.at(0)->most_values;
  };
  CHECK(most_values("(id#1L % 7)") == 7);
  CHECK(most_values("concat(shop-, cast(pmod(xxhash64(id#1L, 42), 50) as string))") == 50);
  CHECK(most_values("(pmod(id#1L, 3) + pmod(units#4, 5))") == 3 * 5);
  CHECK(most_values("CASE WHEN (units#4 > 9) THEN many ELSE few END") == 2);
  CHECK(std::isinf(most_values("upper(name#2)")));
  CHECK(std::isinf(most_values("rand(7)")));
}

TEST_CASE("a list is cut at the commas outside all brackets", "[syntax]") {
  const List list = parse_list("sum(a#1, [b, c]) AS total#9L, d, ... 7 more fields");
  REQUIRE(list.size() == 3);
  CHECK(list[0].pieces.size() == 4);
  CHECK(list[0].pieces[1].items.size() == 2);
  CHECK(list[0].pieces[3].text == "#9L");
  CHECK(omitted_fields(list) == 7);
  CHECK(omitted_fields(parse_list("... 7 more fields, d")) == 0);
}

TEST_CASE("brackets that do not match, or nest without end, are read as far as they go", "[syntax]") {
  CHECK(bracket(parse_list("Project [a#1, f(b"), Piece::Kind::square).size() == 2);
  CHECK(parse_list("a), b]").size() == 2);
  CHECK_FALSE(parse_list(std::string(100000, '(')).empty());
}

TEST_CASE("an expression's type follows Spark's rules from the scan's", "[bind]") {
  // decimal(7,2) times an int cast to decimal(10,0) has 7 + 10 + 1 digits, and a sum has 10 more.
  CHECK(type_of("(price#3 * cast(units#4 as decimal(10,0)))").precision == 18);
  CHECK(type_of("sum((price#3 * cast(units#4 as decimal(10,0))))").variable_bytes == 16);
  CHECK(type_of("MakeDecimal(sum(UnscaledValue(price#3))#8L,17,2)").fits_slot() == true);
  CHECK(type_of("CASE WHEN (units#4 > 0) THEN price#3 ELSE 0.00 END").kind == DataType::Kind::decimal);
  CHECK(type_of("rpad(name#2, 33, x)").variable_bytes == 40);
  CHECK(type_of("sha2(cast(name#2 as binary), 512)").variable_bytes == 128);
  CHECK_FALSE(type_of("vendor_function(units#4)").fits_slot().has_value());
}

TEST_CASE("a scan is named by the end of its path, which holds no password", "[bind]") {
  CHECK(std::get<Scan>(bound(kSales).nodes.back().kind).table == "sales");
  CHECK(std::get<Scan>(bound("Scan parquet spark_catalog.shop.sales|FileScan parquet [a#1]").nodes[0].kind).table ==
        "shop.sales");
  CHECK(table_at("InMemoryFileIndex[s3a://key:secret@bucket]").empty());
}

TEST_CASE("a name that only begins like a known one is unknown", "[bind]") {
  const std::string name = GENERATE("SortVendor", "ProjectExecTransformer", "FilterAndHold", "VendorScanJoin");
  CHECK(bound(fmt::format("|{} [id#1L]\n {}", name, kSales)).nodes.back().as<Unknown>() != nullptr);
}

TEST_CASE("a join gives its type, its sides and whether it has a condition", "[bind]") {
  const auto semi =
      root_of<Join>("SortMergeJoin(skew=true)|SortMergeJoin(skew=true) [id#1L], [id#1L], LeftSemi, (name#2 < name#2)");
  CHECK((semi.type == JoinType::left_semi && semi.has_condition && semi.skewed));
  const auto not_in = root_of<Join>("|BroadcastHashJoin [name#2], [name#2], LeftAnti, BuildRight, true");
  CHECK((not_in.null_aware && !not_in.has_condition));
  const auto loop = root_of<Join>("|BroadcastNestedLoopJoin BuildLeft, Cross");
  CHECK((loop.build == Side::left && loop.type == JoinType::cross && !loop.has_condition));
}

TEST_CASE("an exchange says who asked for it", "[bind]") {
  const auto exchange = [](std::string_view text) {
    return std::get<Exchange>(bound(fmt::format("|Exchange {}\n {}", text, kSales)).nodes.at(1).kind);
  };
  const Exchange planned = exchange("hashpartitioning(id#1L, name#2, 1000), ENSURE_REQUIREMENTS, [plan_id=1]");
  CHECK((planned.origin == ShuffleOrigin::planner && planned.partitions == 1000 && planned.keys.size() == 2));
  CHECK_FALSE(planned.count_given);
  CHECK(exchange("RoundRobinPartitioning(3), REPARTITION_BY_NUM").count_given);
  CHECK_FALSE(exchange("hashpartitioning(id#1L, 200)").origin);
}

TEST_CASE("the description completes a list that was cut short, and names an aggregation's results", "[bind]") {
  std::string all = "name#2";
  for (int column = 0; column < 29; ++column) all += fmt::format(", md5(name#2) AS c{}#{}", column, 10 + column);
  const Row row =
      bound(fmt::format("|Project [name#2, ... 29 more fields]\n {}", kSales), "Output [30]: [" + all + "]\n")
          .nodes.back()
          .output;
  REQUIRE(row.size() == 30);
  CHECK(row.back()->type.variable_bytes == 32);

  const BoundPlan plan =
      bound(fmt::format("|Project [top#7]\n |HashAggregate(keys=[id#1L], functions=[max(price#3)])\n  {}", kSales),
            "Keys [1]: [id#1L]\nFunctions [1]: [max(price#3)]\nAggregate Attributes [1]: [max(price#3)#6]\n"
            "Results [2]: [id#1L, max(price#3)#6 AS top#7]\n");
  CHECK(plan.nodes.back().output.at(0)->type.precision == 7);
}

TEST_CASE("a reused exchange is one node with a reader for each use", "[bind]") {
  const BoundPlan plan = bound(fmt::format(R"(|Project [other#6]
 |SortMergeJoin [id#1L], [key#5L], Inner
  |Exchange hashpartitioning(id#1L, 200)|data size=1
   {0}
  |ReusedExchange [key#5L, other#6, p#7, u#8], Exchange hashpartitioning(id#1L, 200)
   |Exchange hashpartitioning(id#1L, 200)|data size=1
    {0})",
                                           kSales));
  // Scan, exchange, two readers, join and projection.
  CHECK(fragment_roots(plan) == std::vector<NodeIndex>{1, 1, 5, 5, 5, 5});
  CHECK(plan.nodes[2].inputs == plan.nodes[3].inputs);
  CHECK(plan.nodes.back().output.at(0) == plan.nodes.front().output.at(1));
}

TEST_CASE("a top-k ends a stage only where it shuffled its rows", "[bind]") {
  const std::string lines = fmt::format(
      "|TakeOrderedAndProject(limit=100, orderBy=[price#3 DESC NULLS LAST], output=[id#1L])|shuffle records "
      "written=1\n {}",
      kSales);
  CHECK(fragment_roots(bound(lines)) == std::vector<NodeIndex>{2, 2, 2, 4, 4});
  CHECK(bound(lines).nodes[2].output.size() == 4);
  CHECK(fragment_roots(bound(lines, "", false)) == std::vector<NodeIndex>{1, 1});
}

}  // namespace
}  // namespace spillway::sparkplan
