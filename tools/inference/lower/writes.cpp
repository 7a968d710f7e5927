#include <algorithm>

#include "tools/inference/lower/constants.h"
#include "tools/inference/lower/lowering.h"
#include "tools/inference/solve/size_fit.h"

namespace spillway::inference {

namespace {

FileWrite lower_files(const ObservedFiles& files, const Lowering& at, const Stream& output) {
  FileWrite write{.format = files.format, .partitions = files.each_task.value_or(1), .sorted = !files.sort};
  if (files.fans_out) {
    const double rows = std::max(at.op().rows.total / static_cast<double>(at.op().tasks->size()), 1.0);
    write.fanout = files.each_task ? std::max(number(*files.each_task), 1.0)
                                   : Estimate{1, std::min(number(assumed::kManyFiles), rows)};
    if (!files.each_task) {
      at.assume("open_files",
                "A task may keep a file open for each partition of the table. The log does not count "
                "them, so trials cover 1 to 200.");
    }
  } else if (files.sort && !files.each_task) {
    write.partitions = assumed::kManyFiles;
    if (at.conf().files.concurrent_writers > 0) {
      at.assume("open_files", "The log does not count the files that a task writes, so they are taken to be 200.");
    }
  }
  if (files.columns) {
    const auto is_number = [](const sparkplan::ColumnRef& column) { return column->type.fits_slot().value_or(false); };
    write.number_columns = static_cast<int>(std::ranges::count_if(*files.columns, is_number));
    write.text_columns = static_cast<int>(files.columns->size()) - write.number_columns;
  }
  const double bytes = at.stage().logged.total(&eventlog::TaskMetrics::output_bytes);
  if (bytes > 0 && at.op().rows.seen > 0) {
    write.compression = to_digits(std::clamp(bytes / at.op().rows.seen / output.width.middle(), 0.001, 100.0), 4);
  }
  return write;
}

}  // namespace

Write lower_write(const Lowering& at, Stream& output) {
  const StageObservation& stage = at.stage();
  if (const auto* shuffle = std::get_if<ShuffleWrite>(&stage.writes)) return *shuffle;
  if (const auto* broadcast = std::get_if<BroadcastWrite>(&stage.writes)) return *broadcast;
  if (stage.files) return lower_files(*stage.files, at, output);
  // The sample that a range partitioner takes does not grow with the data.
  const double sent = result_bytes(stage.logged);
  const bool samples = at.op().node != nullptr && at.op().node->as<sparkplan::Exchange>() != nullptr;
  if (sent > assumed::kLeastResult * static_cast<double>(stage.logged.tasks.size()) && output.rows > 0 && !samples) {
    // A plan tells how many rows are sent. An RDD's are not counted, so its results set their size.
    const double each = sent / output.rows;
    output.width =
        to_digits(at.op().columns != nullptr ? std::max(output.width.middle(), each) : each / kDefaultCompression, 6);
    return CollectWrite{to_digits(std::min(each / output.width.low, 1.0), 6),
                        stage.logged.stage->name.starts_with("toPandas")};
  }
  return {};
}

}  // namespace spillway::inference
