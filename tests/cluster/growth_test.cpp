#include "model/workload/growth.h"

#include "model/config/input_error.h"
#include "model/workload/flow.h"
#include "tests/cluster/predict.h"
#include "tests/support/catch.h"
#include "tests/support/scenario_text.h"

namespace spillway {
namespace {

/// 1,000 orders and 100 customers are joined, and summed by customer.
Workload orders_by_customer(const std::string& grows_with) {
  return scenario_of(
             {R"({'name': 'o', 'read': {'partitions': 1, 'rows': 1000, 'row_bytes': 32, 'source': 'shop.orders'}},
      {'name': 'c', 'read': {'partitions': 1, 'rows': 100, 'row_bytes': 32, 'source': 'customers'}},
      {'name': 'sum', 'read': {'stages': ['o', 'c']}, 'operators': [{'op': 'sort_merge_join', 'rows': 1000},
        {'op': 'aggregate', 'partial': false, 'groups': 100, 'rows': 100, 'scaling': 'with_rows', 'grows_with': )" +
              grows_with + "}]}"})
      .workload.value();
}

/// Out of the join, and out of the aggregation.
std::pair<double, double> rows_at(const Workload& workload, double scale, const TableScales& tables) {
  const auto flows = nominal_flows(with_growth(workload, scale, tables).value_or(workload), scale).back();
  return {std::round(flows[flows.size() - 2].rows), std::round(flows.back().rows)};
}

TEST_CASE("one table grows alone, and its keys with it", "[growth]") {
  const Workload workload = orders_by_customer("{'table': 'customers'}");
  CHECK(rows_at(workload, 1, {{"Orders", {3}}}) == std::pair{3000.0, 100.0});
  CHECK(rows_at(workload, 1, {{"customers", {2}}}) == std::pair{1000.0, 200.0});
  CHECK(rows_at(workload, 4, {{"customers", {.times = 1, .others = 4}}}) == std::pair{4000.0, 100.0});
  CHECK(rows_at(workload, 4, {}) == std::pair{4000.0, 400.0});
}

TEST_CASE("growth multiplies a table's own factor, unless the table is fixed", "[growth]") {
  const Workload workload = orders_by_customer("{'table': 'customers'}");
  CHECK(rows_at(workload, 4, {{"orders", {3}}}) == std::pair{12000.0, 400.0});
  CHECK(rows_at(workload, 4, {{"orders", {.fixed = true}}}) == std::pair{1000.0, 400.0});
}

TEST_CASE("a table that the job does not read leaves it unchanged, and can be refused", "[growth]") {
  const Workload workload = orders_by_customer("{'table': 'customers'}");
  CHECK(rows_at(workload, 1, {{"items", {2}}}) == std::pair{1000.0, 100.0});
  CHECK_NOTHROW(require_tables({{"orders", {2}}}, tables_read(workload)));
  CHECK_THROWS_WITH(require_tables({{"ders", {2}}}, tables_read(workload)), containing("ders"));
}

TEST_CASE("keys that may be a fixed set span both answers", "[growth]") {
  const Workload grown = with_growth(orders_by_customer("{'power': [0, 1]}"), 4, {}).value();
  const Estimate keys = grouping_of(grown.stages.back().operators.back())->keys.value();
  CHECK(4 * keys.low == Approx(100));
  CHECK(4 * keys.high == Approx(400));
}

TEST_CASE("where growth is only assumed, the range reaches the other answer", "[growth]") {
  // A task's map holds 2,097,152 keys. Four times a million are more, and a fixed million are not.
  const auto spill = [](const std::string& grows_with) {
    const std::string stage =
        "{'read': {'partitions': 2, 'rows': 2e7, 'row_bytes': 32}, 'operators': [{'op': 'aggregate', 'partial': false,"
        " 'groups': 1e6, 'spread': 'scattered', 'scaling': 'with_rows', 'grows_with': " +
        grows_with + "}]}";
    return predict({stage, "'spark.executor.instances': 1"}, {.trials = 21, .scale = 4}).spill.memory;
  };
  CHECK(spill("{}").low > 0_B);
  CHECK(spill("{'assumed': true}").low == 0_B);
  CHECK(spill("{'assumed': true}").median > 0_B);
}

}  // namespace
}  // namespace spillway
