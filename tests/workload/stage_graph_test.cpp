#include "model/workload/stage_graph.h"

#include <algorithm>

#include "model/config/input_error.h"
#include "tests/support/catch.h"

namespace spillway {
namespace {

using StageList = std::vector<StageIndex>;

/// Each stage waits for the next, so that a search from the first goes as deep as there are stages.
Workload chain_of_stages(std::size_t count) {
  Workload workload;
  workload.stages.resize(count);
  for (StageIndex stage = 0; stage + 1 < count; ++stage) workload.stages[stage].after = {stage + 1};
  return workload;
}

TEST_CASE("a stage waits for the shuffles, broadcasts and caches that it reads, and for `after`", "[stage-graph]") {
  Workload workload;
  workload.stages.resize(5);
  workload.shuffles = {{.producer = 3}, {}};
  workload.broadcasts = {{.producer = 2}};
  workload.caches = {{.producer = 1}};
  workload.stages[0].after = {4, 3};
  workload.stages[0].operators = {{.kind = ShuffleRead{0}},
                                  {.kind = ShuffleRead{1}},
                                  {.kind = CacheRead{0}},
                                  {.kind = Union{}, .inputs = {0, 1, 2}},
                                  {.kind = BroadcastJoin{0}, .inputs = {3}}};
  workload.stages[2].after = {1};

  const StageGraph graph{workload};
  CHECK(graph.parents(0) == StageList{1, 2, 3, 4});
  CHECK(graph.children(1) == StageList{0, 2});
  CHECK(graph.order() == StageList{1, 2, 3, 4, 0});
  CHECK(graph.critical_path(std::vector<double>{9, 2, 7, 6, 1}) == StageList{1, 2, 0});
  CHECK(graph.critical_path(std::vector<double>{8, 2, 7, 8, 1}) == StageList{3, 0});
}

TEST_CASE("a cycle is shown by its own stages", "[stage-graph]") {
  Workload workload;
  workload.stages = {{.name = "a", .after = {1}}, {.name = "b", .after = {2}}, {.name = "c", .after = {1}}};
  CHECK_THROWS_WITH(StageGraph{workload}, containing("cycle") && containing(": b -> c -> b"));
  workload.stages[2].after = {2};
  CHECK_THROWS_WITH(StageGraph{workload}, containing(": c -> c"));
}

TEST_CASE("a million stages in a chain need no stack", "[stage-graph]") {
  Workload workload = chain_of_stages(1'000'000);
  const StageGraph graph{workload};
  CHECK(graph.order().size() == 1'000'000);
  CHECK(std::ranges::is_sorted(graph.order(), std::greater{}));

  workload.stages.back().after = {0};
  CHECK_THROWS_WITH(StageGraph{workload}, containing(" ... "));
}

TEST_CASE("no stages have no critical path", "[stage-graph]") {
  CHECK(StageGraph{Workload{}}.critical_path({}).empty());
}

}  // namespace
}  // namespace spillway
