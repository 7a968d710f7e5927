#include <algorithm>
#include <cmath>

#include "tools/inference/attribute/stage_reader.h"

namespace spillway::inference {
namespace {

/// What a task reports of `total` beyond the `parts` that its plan's operators report.
TaskCount unclaimed(const ObservedStage& stage, const TaskCount& total, std::initializer_list<Metric> parts,
                    double constant = 0) {
  std::vector<TaskCount> claims;
  for (const ObservedOperator& op : stage.operators) {
    for (const Metric part : parts) claims.push_back(op.count(part));
  }
  return [claims, total, constant](const ObservedTask& task) {
    double rest = total(task) - constant;
    for (const TaskCount& claim : claims) rest -= claim(task);
    return std::max(rest, 0.0);
  };
}

/// Adds the sort that the plan lacks, if the tasks' peaks show one or it is `expected`.
std::size_t add_unplanned_sort(StageReader& reader, std::size_t last, const sparkplan::Write& write, bool expected) {
  const ObservedStage& stage = reader.stage();
  double broadcasts = 0;
  for (const ObservedOperator& op : stage.operators) {
    const auto* role = op.as<PlanOperator>();
    if (role && role->broadcast) broadcasts += reader.observed.broadcasts[*role->broadcast].table_bytes.value_or(0);
  }
  const TaskCount peak =
      unclaimed(stage, &TaskMetrics::peak_execution, {Metric::peak_memory, Metric::build_side_bytes}, broadcasts);
  // A sort takes at least a page in each task that has rows.
  const double writing = tasks_with(stage.tasks, &TaskMetrics::output_records);
  const bool shown = writing > 0 && stage.total(peak) > writing * reader.observed.layout.page.real() / 2;
  if (!shown && !expected) return last;

  // These stand for its node. Only the type of a single key matters.
  using sparkplan::DataType;
  static const sparkplan::Node kByNumber{
      sparkplan::Sort{{sparkplan::make_column({"partition", DataType::of(DataType::Kind::integer)}, "")}}, "Sort"};
  static const sparkplan::Node kByOthers{sparkplan::Sort{}, "Sort"};
  const Row keys = write.partition_columns.value_or(Row{});
  const bool by_one_number = keys.size() + (write.buckets > 0 ? 1 : 0) <= 1 && !write.sorts_buckets &&
                             (keys.empty() || keys.front()->type.fits_slot().value_or(true));
  ObservedOperator sort{PlanOperator{}, by_one_number ? &kByNumber : &kByOthers, reader.at(last).columns, {last}};
  if (shown) sort.derived[Metric::peak_memory] = peak;
  if (shown) sort.derived[Metric::spill_size] = unclaimed(stage, &TaskMetrics::memory_spilled, {Metric::spill_size});
  return reader.add(std::move(sort));
}

}  // namespace

// Spark sorts rows by their partition and bucket so as to have one file open at a time. The plan shows that sort only
// from Spark 3.4 on, and only with planned writes. Under Delta and in a stream's file sink it shows no write either.
std::size_t StageReader::add_file_output(std::size_t last) {
  const auto command = std::ranges::find_if(stage().operators, [](const ObservedOperator& op) {
    return op.runs<sparkplan::Write>() && op.runs<sparkplan::Write>()->format;
  });
  const bool in_plan = command != stage().operators.end();
  if (!in_plan && stage().total(&TaskMetrics::output_bytes) == 0) return last;
  const sparkplan::Write write = in_plan ? *command->runs<sparkplan::Write>() : sparkplan::Write{};
  ObservedFiles& files = stage().files.emplace(ObservedFiles{{write.format.value_or(FileFormat::parquet)}});
  if (at(last).columns == nullptr) return last;
  const Row partitions = write.partition_columns.value_or(Row{});
  files.write.text_columns = 0;
  for (const ColumnRef& column : *at(last).columns) {
    if (std::ranges::count(partitions, column) > 0) continue;
    ++(column->type.fits_slot().value_or(false) ? files.write.number_columns : files.write.text_columns);
  }

  const auto count = in_plan ? driver_metric(*command->node, Metric::files_written) : std::nullopt;
  const double writing = tasks_with(stage().tasks, &TaskMetrics::output_records);
  if (count && writing > 0) files.each_task = std::llround(std::ceil(*count / writing));
  const std::size_t keys = partitions.size() + (write.buckets > 0 ? 1 : 0);
  if (write.partition_columns && keys == 0) {
    files.each_task = 1;
    return last;
  }
  std::size_t beneath = last;
  while (at(beneath).runs<sparkplan::Write>() || at(beneath).runs<sparkplan::Project>())
    beneath = at(beneath).inputs[0];
  const auto* planned = at(beneath).runs<sparkplan::Sort>();
  files.fans_out = write.may_fan_out && planned == nullptr;
  if (write.may_fan_out) return last;
  // Concurrent writers leave no trace of the sort that they replace, and nor does a stage whose tasks all failed.
  const bool concurrent = stage().conf->files.concurrent_writers > 0;
  const bool expected = (concurrent || stage().successes == 0) && (!planned || planned->keys.size() < keys);
  const std::size_t sorted = add_unplanned_sort(*this, last, write, expected);
  if (write.sorts_buckets) return sorted;
  if (planned && planned->keys.size() == keys && !concurrent) files.sort = beneath;
  if (sorted != last) files.sort = sorted;
  return sorted;
}

}  // namespace spillway::inference
