#include <map>

#include "tools/inference/solve/solvers.h"

namespace spillway::inference {
namespace {

std::string signature_of(const ObservedStage& stage) {
  std::string text = stage.shuffle ? "shuffle" : stage.broadcast ? "broadcast" : "result";
  for (const ObservedOperator& op : stage.operators) text += "," + op.name();
  return text;
}

}  // namespace

// Recursion is bounded by the depth of the plan and of its expressions.
LinearForm ColumnSizes::sum_of(const Row& row) {
  LinearForm sum;
  for (const ColumnRef& column : row) {
    if (column && !forms.contains(column->identity)) {
      const std::optional<Normal> usual = prior(column);
      LinearForm form{usual && usual->deviation == 0 ? usual->mean : 0};
      if (usual && usual->deviation > 0) form.weights[add_unknown(usual->mean, usual->deviation / usual->mean)] = 1;
      if (!usual && !column->sources.empty()) form.add(sum_of(column->sources), 1 / number(column->sources.size()));
      if (column->origin == Column::Origin::packed) form.add(sum_of(column->sources));
      forms[column->identity] = std::move(form);
    }
    if (column) sum.add(forms[column->identity]);
  }
  return sum;
}

Estimates solve(std::span<const Observations> runs) {
  Solving job{{}, runs};
  for (const ObservedStage& stage : job.run.stages) job.operators.emplace_back(stage.operators.size());
  for (const ObservedShuffle& shuffle : job.run.shuffles) job.shuffles.push_back({shuffle.known});
  job.in_other_runs.resize(job.run.stages.size());
  for (const Observations& other : runs.subspan(1)) {
    std::multimap<std::string, StageIndex> unmatched;
    for (const ObservedStage& stage : other.stages) unmatched.emplace(signature_of(stage), unmatched.size());
    for (StageIndex index = 0; index < job.run.stages.size(); ++index) {
      const auto [match, end] = unmatched.equal_range(signature_of(job.run.stages[index]));
      if (match != end) job.in_other_runs[index].emplace_back(&other, unmatched.extract(match).mapped());
    }
  }
  for (const auto part :
       {solve_widths, solve_groups, solve_partitions, solve_state, solve_growth, solve_spill_compression, solve_times})
    part(job);
  return {std::move(job.operators), std::move(job.shuffles), std::move(job.times)};
}

}  // namespace spillway::inference
