#include <algorithm>
#include <cmath>

#include "model/workload/flow.h"
#include "model/workload/workload.h"
#include "sim/random.h"
#include "tests/support/catch.h"
#include "tools/scenario/scenario.h"

namespace spillway::scenario {
namespace {

/// Valid workloads in no particular order, with names that clash and with each field often at its default.
class RandomJob {
 public:
  explicit RandomJob(std::uint64_t seed) : random_{seed} {}

  Workload workload() {
    job_.profiles = {{"large", settings()}, {"", {}}};
    for (int count = pick(6); count >= 0; --count) add_stage();
    for (Cache& cache : job_.caches) maybe(cache.unpersist_after, any_of(job_.stages));
    maybe(job_.executor_start_seconds, real());
    maybe(job_.closing_seconds, real());
    maybe(job_.evidence, Evidence{{{Resource::driver_heap, range()}, {Resource::executor_native, {-real(), real()}}},
                                  range(),
                                  perhaps(settings()),
                                  perhaps(name())});
    maybe(job_.assumptions, std::vector{Assumption{name(), perhaps(any_of(job_.stages)), name()}});
    return job_;
  }

  Shape shape() {
    return {{{2 + pick(3), pick(5), coin() ? 99 : pick(4)},
             perhaps(8 + pick(14)),
             choose<Manager>(4),
             choose<DeployMode>(2),
             choose<Language>(3),
             perhaps(1 + pick(50)),
             {perhaps(1_MiB + size()), perhaps(real()), perhaps(1_MiB + size()), perhaps(real())},
             perhaps(1_MiB + size()),
             perhaps(kMaxBytes - 1_B),
             perhaps(choose<Collector>(5)),
             perhaps(1 + pick(9))},
            settings(),
            {{"spark.executor.cores", perhaps(std::string{"4"})}}};
  }

 private:
  int pick(int bound) { return static_cast<int>(random_.below(static_cast<std::uint64_t>(bound))); }
  bool coin() { return pick(2) == 0; }
  double real() { return coin() ? random_.uniform() * 9 : 1 + pick(9); }
  double count() { return coin() ? std::pow(10, pick(9)) : real() * 1e6; }
  Bytes size() { return (coin() ? 1_B : 1_MiB) * pick(5000); }
  Estimate range(double unit = 1) {
    const double low = real() * unit;
    return {low, coin() ? low : low + (real() * unit)};
  }
  template <typename Enum>
  Enum choose(int bound) {
    return static_cast<Enum>(pick(bound));
  }
  template <typename T>
  std::optional<T> perhaps(T value) {
    return coin() ? std::optional{value} : std::nullopt;
  }
  template <typename Field, typename T>
  void maybe(Field& field, T value) {
    if (coin()) field = std::move(value);
  }
  template <typename T>
  std::size_t any_of(const std::vector<T>& things) {
    return random_.below(things.size());
  }

  std::string name() {
    const std::vector<std::string> names{"",   "a",   "b",       "1",          "#0",
                                         "#1", "op0", "stage 1", " \"é\"\n\\", std::string(60, 'x')};
    return names[any_of(names)];
  }
  Settings settings() {
    if (coin()) return {};
    return {{"spark.memory.fraction", "0.60"},
            {"spark.sql.shuffle.partitions", "007"},
            {"x.y", name()},
            {"spark.sql.adaptive.enabled", coin() ? "true" : "TRUE"},
            {"spark.executor.cores", "2"}};
  }
  Volume volume() { return {coin() ? 0 : count(), range(16), choose<Scaling>(2)}; }
  HashKey hash_key() { return coin() ? HashKey{} : HashKey{coin(), real(), 1 + real()}; }
  Grouping grouping() { return {perhaps(range(count())), choose<Scaling>(2), perhaps(choose<KeySpread>(3))}; }

  Sizes sizes(std::int64_t partitions) {
    const std::vector<Sizes> all{EqualSizes{},
                                 UniformSizes{real(), 10},
                                 NormalSizes{real()},
                                 LognormalSizes{real()},
                                 ParetoSizes{1 + real()},
                                 HistogramSizes{{{0, real(), real()}, {1024, 4096, 0}}},
                                 QuantileSizes{{{0, 1}, {0.9, 1 + real()}, {1, 20}}},
                                 QuantileSizes{{{0, 0}, {0.25, 1}, {0.5, 1}, {0.75, 2}, {1, 2 + count()}}},
                                 ListedSizes{std::vector<double>(static_cast<std::size_t>(partitions), count())}};
    return all[any_of(all)];
  }
  std::optional<KnownSizes> known_sizes() { return perhaps(KnownSizes{coin() ? 0 : 30, sizes(30)}); }

  DatasetIndex add_shuffle(std::optional<StageIndex> producer) {
    const std::vector<KeyIdentity> identities{std::monostate{}, NullKey{}, -5, INT64_MIN, name(), SeenIn{pick(9), 9}};
    Shuffle shuffle{.name = name(),
                    .producer = producer,
                    .volume = volume(),
                    .maps = pick(3),
                    .api = choose<ShuffleApi>(3),
                    .partitioning = choose<Partitioning>(4)};
    maybe(shuffle.partitions, 1 + pick(500));
    maybe(shuffle.keys, Keys{perhaps(range(count())), pick(2) * real(), choose<Scaling>(2), {}});
    for (int left = pick(4) - 1; left > 0; --left)
      shuffle.keys.hot.push_back({range(0.01), identities[any_of(identities)]});
    shuffle.known_sizes = known_sizes();
    maybe(shuffle.salt, 1 + pick(9));
    maybe(shuffle.compression, real());
    maybe(shuffle.object_bytes, range());
    maybe(shuffle.rows_per_key, 1 + real());
    job_.shuffles.push_back(shuffle);
    return job_.shuffles.size() - 1;
  }
  DatasetIndex add_broadcast(std::optional<StageIndex> producer) {
    job_.broadcasts.push_back({name(), producer, volume(), hash_key(), coin() ? kDefaultCompression : real()});
    return job_.broadcasts.size() - 1;
  }
  DatasetIndex add_cache(const Stage& stage) {
    const StorageLevel level{true, coin(), coin(), pick(4) == 0, 1 + pick(3)};
    job_.caches.push_back({name(), job_.stages.size(), stage.operators.size(), level, coin(), perhaps(range())});
    return job_.caches.size() - 1;
  }

  OperatorKind leaf() {
    const int partitions = 1 + pick(40);
    switch (pick(6)) {
      case 0:
        return FileRead{partitions, size(), sizes(partitions), coin(), volume(), known_sizes()};
      case 1:
        return PartitionRead{partitions, sizes(partitions), volume()};
      case 2:
        if (earlier_caches_ > 0) return CacheRead{random_.below(earlier_caches_)};
        [[fallthrough]];
      case 3:
        return ShuffleRead{add_shuffle(std::nullopt), coin()};
      default:
        return ShuffleRead{job_.shuffles.empty() ? add_shuffle(std::nullopt) : any_of(job_.shuffles), coin()};
    }
  }

  OperatorKind unary(const Stage& stage) {
    if (pick(8) == 0) return CacheStore{add_cache(stage)};
    if (pick(8) == 0) {
      const bool fresh = job_.broadcasts.empty() || pick(3) == 0;
      return BroadcastJoin{fresh ? add_broadcast(std::nullopt) : any_of(job_.broadcasts), choose<JoinType>(7),
                           perhaps(size())};
    }
    const std::vector<OperatorKind> all{
        Sort{},
        Sort{false},
        HashAggregate{},
        HashAggregate{grouping(), coin(), coin(), pick(2) * real(), real()},
        ObjectAggregate{grouping(), coin(), real(), range(0.05), perhaps(real()), coin()},
        Window{},
        RddCombine{range(), choose<RddMap>(3), 1 + real(), random_.uniform()},
        Project{},
        Union{},
        Coalesce{1 + pick(9)},
        Python{choose<PythonMode>(3), perhaps(range(1024)), range(), coin()},
        UserCode{range(), range(), range()},
        Unmodelled{name()}};
    return all[any_of(all)];
  }

  OperatorKind binary() {
    if (pick(3) == 0) return Union{};
    if (coin()) return HashJoin{choose<JoinType>(7), choose<Side>(2), coin(), hash_key()};
    return SortMergeJoin{choose<JoinType>(7), coin(), perhaps(BroadcastChoice{choose<Side>(2), size(), hash_key()})};
  }

  /// Joins loose subtrees at random, so the operators are in no canonical order.
  void grow_tree(Stage& stage) {
    std::vector<OperatorIndex> loose;
    const auto take = [&] {
      std::swap(loose[any_of(loose)], loose.back());
      const OperatorIndex taken = loose.back();
      loose.pop_back();
      return taken;
    };
    const auto add = [&](OperatorKind kind, std::vector<OperatorIndex> inputs) {
      Operator op{std::move(kind), std::move(inputs)};
      if (coin()) op = {op.kind, op.inputs, perhaps(count()), perhaps(range()), perhaps(range())};
      if (grouping_of(op) != nullptr) op.row_bytes = range();  // or collected rows could pass the limit of 1 EiB
      loose.push_back(stage.operators.size());
      stage.operators.push_back(std::move(op));
    };
    for (int leaves = pick(10) == 0 ? 30 : pick(3); leaves >= 0; --leaves) add(leaf(), {});
    while (loose.size() > 1 || coin()) {
      if (loose.size() > 1 && coin()) {
        add(binary(), {take(), take()});
      } else {
        add(unary(stage), {take()});
      }
    }
  }

  void add_stage() {
    const StageIndex index = job_.stages.size();
    earlier_caches_ = job_.caches.size();
    Stage stage{.name = name(), .id = perhaps(pick(6))};
    grow_tree(stage);
    const int write = pick(7);
    if (write < 3) stage.write = ShuffleWrite{add_shuffle(index)};
    if (write == 3) stage.write = BroadcastWrite{add_broadcast(index)};
    if (write == 4) stage.write = CollectWrite{real(), coin()};
    if (write == 5) stage.write = FileWrite{};
    while (index > 0 && coin()) stage.after.push_back(any_of(job_.stages));
    maybe(stage.call_site, name());
    maybe(stage.driver_seconds, real());
    maybe(stage.time, TaskTime{.mean_seconds = pick(2) * real()});
    maybe(stage.time, TaskTime{real(), real(), real(), real(), real(), real(), perhaps(real())});
    maybe(stage.profile, "large");
    maybe(stage.residuals, Residuals{{Resource::untracked_heap, range()}, {Resource::pool, range()}});
    maybe(stage.unexplained, Unexplained{name(), perhaps(MemoryPerTask{1_MiB, 2_MiB, 3_MiB, 4_MiB})});
    stage.conf = settings();
    job_.stages.push_back(std::move(stage));
  }

  sim::Random random_;
  Workload job_;
  std::size_t earlier_caches_ = 0;
};

TEST_CASE("any workload and shape read back exactly as they were written", "[round-trip]") {
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    RandomJob job{seed};
    const Workload workload = job.workload();
    const Shape shape = job.shape();
    const std::string text = write_scenario(workload, shape);
    INFO("seed " << seed << '\n' << text);
    const Scenario read = parse_scenario(text, "written");
    REQUIRE((read.shape == shape));
    REQUIRE((read.workload == canonical(workload)));
  }
}

TEST_CASE("the canonical order changes no stage's output", "[round-trip]") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const Workload workload = RandomJob{seed}.workload();
    const Workload ordered = canonical(workload);
    const auto output = [](const std::vector<Flow>& flows) {
      return std::pair{flows.back().rows, flows.back().row_bytes};
    };
    REQUIRE(std::ranges::equal(nominal_flows(workload), nominal_flows(ordered), {}, output, output));
    REQUIRE((canonical(ordered) == ordered));
  }
}

TEST_CASE("a tree deeper than a file may nest is written flat", "[round-trip]") {
  Stage stage{.name = "deep", .operators = {{PartitionRead{}}}};
  for (int depth = 0; depth < 200; ++depth) {
    const OperatorIndex right = stage.operators.size() - 1;
    stage.operators.push_back({PartitionRead{.count = depth + 1}});
    stage.operators.push_back({HashJoin{}, {right + 1, right}});
    stage.operators.push_back({Project{}, {right + 2}});
  }
  const Workload workload{.stages = {stage}};
  CHECK((parse_scenario(write_scenario(workload, {}), "written").workload == canonical(workload)));
}

TEST_CASE("a written scenario leaves out what is usual", "[round-trip]") {
  const Workload workload{
      .stages = {{.name = "scan", .operators = {{PartitionRead{8, {}, {2e6, 48}}}}, .write = ShuffleWrite{0}},
                 {.name = "sort", .operators = {{ShuffleRead{0}}, {Sort{}, {0}}}}},
      .shuffles = {{.name = "scan", .producer = 0}}};
  CHECK(write_scenario(workload, {.conf = {{"spark.executor.cores", "4"}}}, "job") == R"({
  "spillway": 1,
  "name": "job",
  "conf": {"spark.executor.cores": "4"},
  "workload": {
    "stages": [
      {"name": "scan", "read": {"partitions": {"count": 8}, "rows": 2e6, "row_bytes": 48}, "write": {"shuffle": {}}},
      {"name": "sort", "read": {"stages": ["scan"]}, "operators": [{"op": "sort"}]}
    ]
  }
}
)");
}

}  // namespace
}  // namespace spillway::scenario
