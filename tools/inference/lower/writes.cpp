#include <algorithm>

#include "tools/inference/lower/lowering.h"

namespace spillway::inference {
namespace {

FileWrite lower_files(const ObservedFiles& files, const Lowering& at, const Stream& output) {
  FileWrite write = files.write;
  write.partitions = files.each_task.value_or(1);
  write.sorted = !files.sort;
  if (files.fans_out) {
    const double rows = std::max(at.op().rows.total / number(at.op().tasks->size()), 1.0);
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
  const double bytes = at.stage().total(&TaskMetrics::output_bytes);
  if (bytes > 0 && at.op().rows.seen > 0) {
    write.compression = to_digits(std::clamp(bytes / at.op().rows.seen / output.width.middle(), 0.001, 100.0), 4);
  }
  return write;
}

}  // namespace

Write lower_write(const Lowering& at, Stream& output) {
  const ObservedStage& stage = at.stage();
  if (stage.shuffle) return ShuffleWrite{*stage.shuffle};
  if (stage.broadcast) return BroadcastWrite{*stage.broadcast};
  if (stage.files) return lower_files(*stage.files, at, output);
  // The sample that a range partitioner takes does not grow with the data.
  if (at.op().runs<sparkplan::Exchange>()) return {};
  if (stage.result_bytes() <= assumed::kLeastResult * number(stage.tasks.size()) || output.rows <= 0) return {};
  // A plan tells how many rows are sent. An RDD's are not counted, so its results set their size.
  const double each = stage.result_bytes() / output.rows;
  output.width = to_digits(at.op().columns ? std::max(output.width.middle(), each) : each / kDefaultCompression, 6);
  return CollectWrite{to_digits(std::min(each / output.width.low, 1.0), 6), stage.log->name.starts_with("toPandas")};
}

}  // namespace spillway::inference
