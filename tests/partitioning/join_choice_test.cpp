#include "model/partitioning/join_choice.h"

#include <algorithm>
#include <utility>

#include "model/workload/flow.h"
#include "sim/random.h"
#include "tests/support/catch.h"

namespace spillway {
namespace {

Shape with_threshold(const std::string& threshold, bool adaptive = false) {
  return {.conf = {{"spark.sql.autoBroadcastJoinThreshold", threshold},
                   {"spark.sql.adaptive.enabled", adaptive ? "true" : "false"}}};
}

Stage source_stage(const std::string& name, double rows, const Write& write) {
  return {.name = name, .operators = {{.kind = PartitionRead{.count = 4, .volume = {rows, 100}}}}, .write = write};
}

/// The small side holds 5 MB and is estimated at 20 MiB.
Workload merge_join_job(JoinType type = JoinType::inner) {
  Workload job;
  job.shuffles = {{.name = "facts", .producer = 0}, {.name = "names", .producer = 1}};
  job.stages = {source_stage("facts", 1e8, ShuffleWrite{0}), source_stage("names", 5e4, ShuffleWrite{1}),
                Stage{.name = "join", .id = 7}};
  job.stages[1].after = {0};
  job.stages[2].operators = {{.kind = ShuffleRead{0}},
                             {.kind = Sort{}, .inputs = {0}},
                             {.kind = ShuffleRead{1}},
                             {.kind = Sort{}, .inputs = {2}},
                             {.kind = SortMergeJoin{type, true, {{Side::right, 20_MiB}}}, .inputs = {1, 3}},
                             {.kind = CacheStore{0}, .inputs = {4}}};
  job.caches = {{.producer = 2, .stored_by = 5, .unpersist_after = 2}};
  return job;
}

Workload broadcast_join_job() {
  Workload job;
  job.broadcasts = {{.name = "names", .producer = 0}};
  job.stages = {source_stage("names", 5e4, BroadcastWrite{0}), source_stage("join", 1e8, FileWrite{})};
  job.stages[1].id = 7;
  job.stages[1].operators.push_back({.kind = CacheStore{0}, .inputs = {0}});
  job.stages[1].operators.push_back({.kind = BroadcastJoin{0, JoinType::inner, 8_MiB}, .inputs = {1}});
  job.caches = {{.producer = 1, .stored_by = 1}};
  return job;
}

/// A letter for each operator, with `m` for a read by map, and a space after each stage.
std::string outline_of(const Workload& job) {
  std::string outline;
  for (const Stage& stage : job.stages) {
    for (const Operator& op : stage.operators) {
      char letter = op.inputs.empty() ? 'r' : '.';
      if (const auto* read = std::get_if<ShuffleRead>(&op.kind)) letter = read->by_map ? 'm' : 'x';
      if (std::holds_alternative<Sort>(op.kind)) letter = 's';
      if (std::holds_alternative<SortMergeJoin>(op.kind)) letter = 'M';
      if (std::holds_alternative<BroadcastJoin>(op.kind)) letter = 'B';
      outline += letter;
    }
    outline += ' ';
  }
  return outline;
}

/// Checks what every switch must keep, and returns the outline.
std::string switched_outline(const Workload& job, const Shape& shape, double scale = 1) {
  const std::optional<Workload> result = choose_joins(job, shape, scale);
  REQUIRE(result);
  for (DatasetIndex i = 0; i < result->shuffles.size(); ++i) {
    const auto producer = result->shuffles[i].producer;
    CHECK((!producer || result->stages.at(*producer).write == Write{ShuffleWrite{i}}));
  }
  for (DatasetIndex i = 0; i < result->broadcasts.size(); ++i) {
    CHECK((result->stages.at(*result->broadcasts[i].producer).write == Write{BroadcastWrite{i}}));
  }
  const Cache& cache = result->caches[0];
  CHECK(std::holds_alternative<CacheStore>(result->stages.at(cache.producer).operators.at(cache.stored_by).kind));

  REQUIRE(!result->assumptions.empty());
  const StageIndex join = *result->assumptions[0].stage;
  CHECK(result->stages.at(join).id == 7);
  const Flow out = nominal_flows(*result)[join].back();
  CHECK(out.rows == 1e8);
  CHECK(out.row_bytes == 200);
  return outline_of(*result);
}

TEST_CASE("joins on the right side of the threshold stay", "[join-choice]") {
  CHECK(!choose_joins(merge_join_job(), with_threshold("10m"), 1));
  CHECK(!choose_joins(merge_join_job(), with_threshold("20m"), 1.01));
  CHECK(!choose_joins(merge_join_job(), with_threshold("4m", true), 1));
  CHECK(!choose_joins(merge_join_job(), with_threshold("-1", true), 1));
  CHECK(!choose_joins(merge_join_job(JoinType::right_outer), with_threshold("1g"), 1));
  CHECK(!choose_joins(merge_join_job(JoinType::full_outer), with_threshold("1g"), 1));
  CHECK(!choose_joins(broadcast_join_job(), with_threshold("8m"), 1));

  Workload hinted = broadcast_join_job();
  std::get<BroadcastJoin>(hinted.stages[1].operators[2].kind).estimate.reset();
  CHECK(!choose_joins(hinted, with_threshold("-1"), 1));
}

TEST_CASE("a merge join within the threshold becomes a broadcast join", "[join-choice]") {
  Workload job = merge_join_job();
  SECTION("the streamed side is fused, and the wait for it closes no cycle") {
    CHECK(switched_outline(job, with_threshold("20m")) == "r r.B. ");
    CHECK(choose_joins(job, with_threshold("20m"), 1)->caches[0].unpersist_after == 1U);
  }
  SECTION("shuffles with another reader are read by map") {
    job.stages.push_back({.operators = {{.kind = ShuffleRead{0}}}});
    job.stages.push_back({.operators = {{.kind = ShuffleRead{1}}}});
    CHECK(switched_outline(job, with_threshold("20m")) == "r r mB. x x m ");
  }
  SECTION("a window above keeps the shuffle and the sort that it relies on") {
    job.stages[2].operators.push_back({.kind = Window{}, .inputs = {5}});
    CHECK(switched_outline(job, with_threshold("20m")) == "r r xsB.. ");
  }
  SECTION("adaptive execution goes by the real size, after both shuffles") {
    CHECK(switched_outline(job, with_threshold("10m", true)) == "r r mB. m ");
  }
}

TEST_CASE("a broadcast join above the threshold becomes a merge join", "[join-choice]") {
  Workload job = broadcast_join_job();
  SECTION("by a lower threshold or by more data") {
    CHECK(switched_outline(job, with_threshold("-1")) == "r xsxsM r. ");
    CHECK(switched_outline(job, with_threshold("10m"), 2) == "r xsxsM r. ");
    CHECK(choose_joins(job, with_threshold("-1"), 1)->broadcasts.empty());
  }
  SECTION("a hinted join keeps its broadcast") {
    job.stages.push_back(source_stage("hinted", 10, FileWrite{}));
    job.stages[2].operators.push_back({.kind = BroadcastJoin{0}, .inputs = {0}});
    CHECK(switched_outline(job, with_threshold("-1")) == "r xsxsM rB r. ");
  }
  SECTION("adaptive execution turns it back if the side is small after all") {
    CHECK(switched_outline(job, with_threshold("6m", true)) == "r mB r. m ");
  }
  SECTION("or broadcasts the side that was streamed, if that is the small one") {
    std::swap(job.stages[0].operators[0], job.stages[1].operators[0]);
    const Workload switched = choose_joins(job, with_threshold("6m", true), 1).value();
    CHECK(outline_of(switched) == "r mB r. m ");
    CHECK(broadcast_flow(switched.broadcasts.at(0), nominal_flows(switched)).rows == 5e4);
    CHECK(nominal_flows(switched)[1].back().rows == 5e4);  // as many as before, though the other side has more
  }
}

TEST_CASE("a merge join makes a later shuffle by its own keys needless", "[join-choice]") {
  Workload job = broadcast_join_job();
  job.shuffles = {{.producer = 1}};
  job.stages[1].write = ShuffleWrite{0};
  job.stages.push_back({.operators = {{.kind = ShuffleRead{0}}, {.kind = Window{}, .inputs = {0}}}});
  CHECK(outline_of(choose_joins(job, with_threshold("-1"), 1).value()) == "r xsxsM x. r. ");
  std::get<BroadcastJoin>(job.stages[1].operators[2].kind).same_keys = true;
  // A projection stands where the shuffle was read.
  CHECK(outline_of(choose_joins(job, with_threshold("-1"), 1).value()) == "r xsxsM.. r. ");
}

TEST_CASE("a broadcast that adaptive execution made gives its two shuffles back", "[join-choice]") {
  // The small side holds 5 MB: within 6 MiB at run time, though the planner's 20 MiB is not.
  Workload adapted = choose_joins(merge_join_job(), with_threshold("6m", true), 1).value();
  REQUIRE(outline_of(adapted) == "r r mB. m ");
  std::get<BroadcastJoin>(adapted.stages[2].operators[1].kind).estimate = 5_MiB;
  CHECK(switched_outline(adapted, with_threshold("1m", true)) == outline_of(merge_join_job()));
}

/// Facts joined with `joins` small tables, by either kind of join, with each stage after the one before it.
Workload any_star_join(sim::Random& random, int joins) {
  Workload job;
  Stage open = source_stage("facts", 1e8, {});
  const auto close = [&](Stage stage, const Write& write) {
    stage.write = write;
    if (!job.stages.empty()) stage.after = {job.stages.size() - 1};
    job.stages.push_back(std::move(stage));
    return job.stages.size() - 1;
  };
  const auto sorted_shuffle_of = [&](Stage stage) {
    job.shuffles.push_back({.producer = close(std::move(stage), ShuffleWrite{job.shuffles.size()})});
    open.operators.push_back({.kind = ShuffleRead{job.shuffles.size() - 1}});
    open.operators.push_back({.kind = Sort{}, .inputs = {open.operators.size() - 1}});
    return open.operators.size() - 1;
  };
  for (int i = 0; i < joins; ++i) {
    const Stage small = source_stage("small", random.below(2) > 0 ? 1e3 : 1e6, {});
    const Bytes estimate = random.below(2) > 0 ? 1_MiB : 1_GiB;
    if (random.below(2) > 0) {
      job.broadcasts.push_back({.producer = close(small, BroadcastWrite{job.broadcasts.size()})});
      open.operators.push_back({.kind = BroadcastJoin{job.broadcasts.size() - 1, JoinType::inner, estimate},
                                .inputs = {open.operators.size() - 1}});
      continue;
    }
    const OperatorIndex left =
        random.below(3) > 0 ? sorted_shuffle_of(std::exchange(open, {})) : open.operators.size() - 1;
    const OperatorIndex right = sorted_shuffle_of(small);
    open.operators.push_back(
        {.kind = SortMergeJoin{JoinType::inner, true, {{Side::right, estimate}}}, .inputs = {left, right}});
  }
  close(open, FileWrite{});
  return job;
}

TEST_CASE("any mix of switches leaves a job with the same result", "[join-choice]") {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    INFO("seed " << seed);
    sim::Random random{seed};
    const Workload job = any_star_join(random, 6);
    const Workload result = choose_joins(job, with_threshold("10m", seed % 2 == 0), 1).value_or(job);
    const auto last = std::ranges::find(result.stages, Write{FileWrite{}}, &Stage::write);
    REQUIRE(last != result.stages.end());
    const Flow out = nominal_flows(result)[static_cast<std::size_t>(last - result.stages.begin())].back();
    REQUIRE(out.rows == 1e8);
    REQUIRE(out.row_bytes == 700);
    REQUIRE(result.shuffles.size() + result.broadcasts.size() + 1 == result.stages.size());
    REQUIRE(std::ranges::count(outline_of(result), 'r') == 7);
  }
}

}  // namespace
}  // namespace spillway
