#include <string>

#include "model/operators/consumers/memory_consumer.h"
#include "model/operators/task/stage_program.h"
#include "tests/operators/one_executor.h"
#include "tests/support/catch.h"

namespace spillway {
namespace {

/// Frees all that it has at no cost, and adds its letter to `spills`.
class LetteredConsumer final : public MemoryConsumer {
 public:
  LetteredConsumer(Task& task, char letter, std::string& spills)
      : MemoryConsumer{task, "test"}, letter_{letter}, spills_{spills} {}

  sim::Routine take(Bytes bytes) { co_await acquire(bytes); }

 private:
  [[nodiscard]] std::optional<double> spill_seconds(const MemoryConsumer& /*trigger*/,
                                                    Bytes /*wanted*/) const override {
    return used() > 0_B ? std::optional{0.0} : std::nullopt;
  }
  void spill(Bytes /*wanted*/) override {
    spills_ += letter_;
    release(used());
  }

  char letter_;
  std::string& spills_;
};

/// Who spills for a request, when a small consumer, a large one and the requester have the whole pool.
std::string spills_for(Bytes request) {
  OneExecutor executor{{"{'read': {'partitions': 1, 'rows': 10, 'row_bytes': 100}}"}, 0};
  const auto task = executor.launch();
  std::string spills;
  LetteredConsumer large{*task, 'L', spills};
  LetteredConsumer requester{*task, 'R', spills};
  LetteredConsumer small{*task, 'S', spills};
  small.take(100_B).resume();
  large.take(300_B).resume();
  requester.take(kPool - 400_B).resume();
  requester.take(request).resume();
  return spills;
}

TEST_CASE("the smallest consumer that holds enough spills first, else the largest, and the requester last", "[pool]") {
  CHECK(spills_for(100_B) == "S");
  CHECK(spills_for(101_B) == "L");
  CHECK(spills_for(400_B) == "LS");
  CHECK(spills_for(401_B) == "LSR");
}

TEST_CASE("an object aggregation takes in its rows before the other side of a join is sorted", "[pool]") {
  const auto first_to_consume = [](const OperatorKind& aggregate) {
    const Workload job{.stages = {{.operators = {{.kind = PartitionRead{.volume = {10, 16}}},
                                                 {.kind = Sort{}, .inputs = {0}},
                                                 {.kind = PartitionRead{.volume = {10, 16}}},
                                                 {.kind = aggregate, .inputs = {2}},
                                                 {.kind = SortMergeJoin{}, .inputs = {1, 3}}}}}};
    const SparkConf conf;
    for (const Step& step : StageProgram{job, 0, conf, nominal_flows(job)[0]}.steps) {
      if (step.back().phase == Phase::consume) return step.back().op;
    }
    return OperatorIndex{0};
  };
  // ObjectHashAggregateExec reads its input when its iterator is made. Generated code waits for the first pull.
  CHECK(first_to_consume(ObjectAggregate{}) == 3);
  CHECK(first_to_consume(HashAggregate{}) == 1);
}

}  // namespace
}  // namespace spillway
