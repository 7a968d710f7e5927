#include "model/operators/task/stage_program.h"

#include <algorithm>
#include <list>
#include <utility>

namespace spillway {
namespace {

/// An operator opens, and then pulls from each input in turn. The input that it blocks on flows into it in a step of
/// its own. The others flow on through it, to whatever consumes its output. An eager operator does not wait to be
/// pulled.
std::vector<Step> order_steps(const StageProgram& program) {
  const OperatorIndex writer = program.writer();
  std::list<Step> steps;
  std::vector<std::list<Step>> before(writer + 1);  // by operator: the steps until it emits
  std::vector<Step> flowing(writer + 1);            // and the roles that are then active
  for (OperatorIndex op = 0; op <= writer; ++op) {
    std::vector<OperatorIndex> inputs = op < writer ? program.operators[op].inputs : std::vector{writer - 1};
    if (op < writer && program.operators[op].traits.right_first) std::ranges::reverse(inputs);
    before[op].push_back({{op, Phase::open}});
    for (const OperatorIndex input : inputs) {
      before[op].splice(before[op].end(), before[input]);
      if (op == writer || (input == inputs.front() && program.operators[op].traits.blocks))
        before[op].emplace_back(std::exchange(flowing[input], {})).push_back({op, Phase::consume});
      if (flowing[op].empty()) flowing[op].swap(flowing[input]);
      flowing[op].insert(flowing[op].end(), flowing[input].begin(), flowing[input].end());
    }
    flowing[op].push_back({op, Phase::emit});
    if (op == writer || program.operators[op].traits.eager) steps.splice(steps.end(), before[op]);
  }
  return {steps.begin(), steps.end()};
}

bool reads_partial_groups(const Workload& workload, const Operator& input) {
  const auto* read = std::get_if<ShuffleRead>(&input.kind);
  const auto producer = read != nullptr ? workload.shuffles[read->shuffle].producer : std::nullopt;
  if (!producer) return false;
  const OperatorTraits last = traits_of(workload.stages[*producer].operators.back());
  return last.rows == RowRule::groups && last.required == RequiredDistribution::unspecified;
}

bool sorts_before_writing(const Shuffle& shuffle, const SparkConf& conf) {
  return shuffle.api == ShuffleApi::sql && shuffle.partitioning == Partitioning::round_robin &&
         shuffle.partitions != 1 && conf.consumers.sort_before_repartition;
}

}  // namespace

StageProgram::StageProgram(const Workload& workload, StageIndex stage_index, const SparkConf& stage_conf,
                           const std::vector<Flow>& flows)
    : index{stage_index}, stage{&workload.stages[stage_index]}, conf{&stage_conf} {
  if (const auto* write = std::get_if<ShuffleWrite>(&stage->write)) shuffle = write->shuffle;
  const Shuffle* written = shuffle ? &workload.shuffles[*shuffle] : nullptr;
  const double written_compression = written != nullptr ? written->compression : kDefaultCompression;

  const auto* files = std::get_if<FileWrite>(&stage->write);
  const std::int64_t most_writers = conf->files.concurrent_writers;

  for (const Operator& stated : stage->operators) {
    // Concurrent writers take the rows unsorted. Once there are as many as is allowed, the rest is sorted after all.
    const auto* sort = std::get_if<Sort>(&stated.kind);
    const bool concurrent = sort != nullptr && sort->for_write && files != nullptr && most_writers > 0;
    if (concurrent) open_writers = std::min(files->partitions, most_writers);
    PlannedOperator op{concurrent && open_writers < most_writers ? Operator{Project{}, stated.inputs} : stated};
    stops_early = stops_early || op.traits.stops_reading;
    op.compression = written_compression;
    if (const auto* read = std::get_if<ShuffleRead>(&op.kind)) {
      op.compression = workload.shuffles[read->shuffle].compression;
      if (const auto producer = workload.shuffles[read->shuffle].producer) shuffle_parents.push_back(*producer);
    } else if (!op.inputs.empty()) {
      op.leading_input = leading_input(op, flows);
      op.compression = operators[op.leading_input].compression;
      const double rows_in = nominal_input(op, flows).rows;
      if (op.rows && rows_in > 0) op.rows_per_input_row = *op.rows / rows_in;
    }
    if (const Grouping* grouping = grouping_of(op)) {
      const bool above_shuffle = shuffle_beneath(*stage, op) != nullptr;
      op.keys = key_count(workload, *stage, op);
      op.spread = grouping->spread.value_or(above_shuffle ? KeySpread::partitioned : KeySpread::scattered);
      op.merges = reads_partial_groups(workload, stage->operators[op.inputs.front()]);
      // A partial aggregation spills the kind of rows that it goes on to write.
      if (&stated == &stage->operators.back() && written != nullptr) op.compression = written_compression;
    }
    for (const OperatorIndex input : op.inputs)
      operators[input].read_by_key = op.traits.required == RequiredDistribution::ordered;
    operators.push_back(std::move(op));
  }

  if (written != nullptr && sorts_before_writing(*written, *conf)) {
    const OperatorIndex root = operators.size() - 1;
    operators.push_back({{Sort{.radix = false}, {root}}});
    operators.back().leading_input = root;
    operators.back().compression = written_compression;
  }
  steps = order_steps(*this);
}

}  // namespace spillway
