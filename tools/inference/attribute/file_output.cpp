#include <algorithm>
#include <cmath>

#include "tools/inference/attribute/stage_reader.h"

namespace spillway::inference {
namespace {

using eventlog::ObservedTask;
using eventlog::TaskMetrics;
using sparkplan::Metric;

/// The node that tells most of a write; null where the plan shows none, as under Delta and in a stream's file sink.
const sparkplan::Node* write_command(const StageObservation& stage) {
  const auto found = std::ranges::find_if(stage.operators, [](const ObservedOperator& op) {
    const auto* write = op.runs<sparkplan::Write>();
    return write != nullptr && write->format;
  });
  return found != stage.operators.end() ? found->node : nullptr;
}

/// The sort whose rows reach `op` in its order, if any.
std::optional<std::size_t> sort_beneath(const StageObservation& stage, std::size_t op) {
  while (stage.operators[op].runs<sparkplan::Write>() != nullptr ||
         stage.operators[op].runs<sparkplan::Project>() != nullptr) {
    op = stage.operators[op].inputs.front();
  }
  return stage.operators[op].runs<sparkplan::Sort>() != nullptr ? std::optional{op} : std::nullopt;
}

/// What a task reports of `total` beyond the `parts` that its plan's operators report.
TaskCount unclaimed(const StageObservation& stage, Bytes TaskMetrics::* total, std::initializer_list<Metric> parts,
                    double constant = 0) {
  std::vector<TaskCount> claims;
  for (const ObservedOperator& op : stage.operators) {
    for (const Metric part : parts) claims.push_back(op.count(part));
  }
  return [claims, total, constant](const ObservedTask& task) {
    double rest = number((*task.metrics).*total) - constant;
    for (const TaskCount& claim : claims) rest -= claim(task);
    return std::max(rest, 0.0);
  };
}

/// It stands for the node that the plan lacks. Only the type of a single key matters.
const sparkplan::Node& unplanned_sort(bool by_one_number) {
  using sparkplan::DataType;
  static const sparkplan::Node kByNumber{
      sparkplan::Sort{{sparkplan::make_column({"partition", DataType::of(DataType::Kind::integer)}, "")}}, "Sort"};
  static const sparkplan::Node kByOthers{sparkplan::Sort{}, "Sort"};
  return by_one_number ? kByNumber : kByOthers;
}

}  // namespace

std::size_t StageReader::add_unplanned_sort(std::size_t last, const sparkplan::Write& write, bool expected) {
  double broadcasts = 0;
  for (const ObservedOperator& op : stage().operators) {
    const auto* role = op.as<PlanOperator>();
    if (role != nullptr && role->broadcast)
      broadcasts += observations_->broadcasts[*role->broadcast].table_bytes.value_or(0);
  }
  const TaskCount peak =
      unclaimed(stage(), &TaskMetrics::peak_execution, {Metric::peak_memory, Metric::build_side_bytes}, broadcasts);
  // A sort takes at least a page in each task that has rows.
  const double writing =
      sum_over(*all_tasks_, [](const ObservedTask& task) { return task.metrics->output_records > 0 ? 1 : 0; });
  const bool shown = writing > 0 && sum_over(*all_tasks_, peak) > writing * observations_->layout.page.real() / 2;
  if (!shown && !expected) return last;

  const sparkplan::Row keys = write.partition_columns.value_or(sparkplan::Row{});
  const bool by_one_number = keys.size() + (write.buckets > 0 ? 1 : 0) <= 1 && !write.sorts_buckets &&
                             (keys.empty() || keys.front()->type.fits_slot().value_or(true));
  ObservedOperator sort{PlanOperator{}, &unplanned_sort(by_one_number), at(last).columns, {last}};
  if (shown)
    sort.derived = {{Metric::peak_memory, peak},
                    {Metric::spill_size, unclaimed(stage(), &TaskMetrics::memory_spilled, {Metric::spill_size})}};
  return add(std::move(sort));
}

// Spark sorts rows by their partition and bucket so as to have one file open at a time. The plan shows that sort only
// from Spark 3.4 on, and only with planned writes.
std::size_t StageReader::add_file_output(std::size_t last) {
  const LoggedStage& logged = stage().logged;
  const sparkplan::Node* command = write_command(stage());
  if (logged.stage->writes_shuffle || (command == nullptr && logged.total(&TaskMetrics::output_bytes) == 0))
    return last;
  const sparkplan::Write write = command != nullptr ? *command->as<sparkplan::Write>() : sparkplan::Write{};
  ObservedFiles& files = stage().files.emplace(ObservedFiles{write.format.value_or(FileFormat::parquet)});
  if (at(last).columns == nullptr) return last;
  files.columns = *at(last).columns;
  for (const sparkplan::ColumnRef& column : write.partition_columns.value_or(sparkplan::Row{}))
    std::erase(*files.columns, column);

  const auto count = command != nullptr ? driver_metric(*command, Metric::files_written) : std::nullopt;
  const double writing =
      sum_over(*all_tasks_, [](const ObservedTask& task) { return task.metrics->output_records > 0 ? 1 : 0; });
  if (count && writing > 0) files.each_task = static_cast<std::int64_t>(std::ceil(*count / writing));
  const std::size_t keys = write.partition_columns.value_or(sparkplan::Row{}).size() + (write.buckets > 0 ? 1 : 0);
  if (write.partition_columns && keys == 0) {
    files.each_task = 1;
    return last;
  }
  const auto planned = sort_beneath(stage(), last);
  if (write.may_fan_out) {
    files.fans_out = !planned;
    return last;
  }
  const std::size_t planned_keys = planned ? at(*planned).runs<sparkplan::Sort>()->keys.size() : 0;
  // Concurrent writers leave no trace of the sort that they replace, and nor does a stage whose tasks all failed.
  const bool traceless = stage().conf->files.concurrent_writers > 0 || logged.successes == 0;
  const std::size_t sorted = add_unplanned_sort(last, write, traceless && (!planned || planned_keys < keys));
  if (write.sorts_buckets) return sorted;
  if (sorted != last) {
    files.sort = sorted;
  } else if (planned && planned_keys == keys && stage().conf->files.concurrent_writers == 0) {
    files.sort = planned;
  }
  return sorted;
}

}  // namespace spillway::inference
