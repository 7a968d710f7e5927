#include <cmath>

#include "model/partitioning/stage_tasks.h"
#include "model/workload/row_width.h"
#include "tools/inference/lower/lowering.h"
#include "tools/inference/solve/fits.h"

namespace spillway::inference {
namespace {

using sparkplan::Scan;

/// The part of the stage's input bytes that this source read, by its part of the records. Absent where a log does not
/// count them: from Spark 4.1 on, Parquet is read by other threads than the task's.
std::optional<double> bytes_read(const Scan& scan, const Lowering& at) {
  if (scan.format == "parquet" && !scan.iceberg && at.conf().version >= SparkVersion{4, 1, 0}) return std::nullopt;
  const Tasks& tasks = *at.op().tasks;
  const double records = std::max(sum_over(tasks, &TaskMetrics::input_records), at.op().rows.seen);
  const double bytes = sum_over(tasks, &TaskMetrics::input_bytes);
  return bytes > 0 && records > 0 ? std::optional{bytes / records * at.op().rows.total} : std::nullopt;
}

/// Without a measure of the files, rows are taken to compress as those do that the stage writes, if it writes any.
double likely_bytes(const std::optional<Estimate>& decoded, const Lowering& at) {
  const double width = decoded ? decoded->middle() * kDefaultCompression : at.solved().row_bytes.middle();
  const auto shuffle = at.stage().shuffle;
  const double ratio = shuffle            ? std::min(at.estimates.shuffles[*shuffle].compression, 1.0)
                       : at.stage().files ? kDefaultCompression
                                          : 1;
  return at.op().rows.total * width * ratio;
}

/// Text that takes under a third of its values, and of the names that JSON repeats in each row, is compressed. It is
/// then taken not to split, as gzip.
bool is_compressed_text(const Scan& scan, Bytes files, const Lowering& at) {
  constexpr std::size_t kQuotesColonAndComma = 4;
  const Row& columns = at.op().node->output;
  double row = at.solved().source != Source::assumed ? at.solved().row_bytes.low - fixed_row_width(columns.size()) : 0;
  if (scan.format == "json") {
    for (const ColumnRef& column : columns) row += number(column->name.size() + kQuotesColonAndComma);
  }
  return scan.compressed || 3 * files.real() < row * at.op().rows.total;
}

/// Files of that count and about that total which Spark's rule cuts into the tasks of the log. A log does not give
/// their sizes, so the most even that do so are taken. Absent when none do, as for a bucketed table.
std::optional<FileRead> fit_files(const FileRead& logged, const Lowering& at) {
  constexpr std::int64_t kMostFiles = 200000;
  constexpr double kMostBytesPerTask = 1e11;
  const auto tasks = std::ssize(*at.op().tasks);
  if (logged.count <= 0 || logged.count > kMostFiles || logged.bytes <= 0_B) return std::nullopt;
  if (logged.bytes.real() > kMostBytesPerTask * number(tasks)) return std::nullopt;
  const auto excess = [&](const FileRead& files) {
    return std::ssize(split_scan(files, 1, at.conf().partitioning, at.stage().total_cores)) - tasks;
  };
  std::vector<FileRead> tried{logged};
  for (const double sigma : {0.1, 0.5, 1.0}) tried.emplace_back(logged).sizes = LognormalSizes{sigma};
  tried.emplace_back(logged).splittable = false;
  if (const auto exact = std::ranges::find(tried, 0, excess); exact != tried.end()) return *exact;

  // What is left is put down to the total, which counts partitions that dynamic pruning may then skip.
  FileRead files = std::ranges::min(tried, {}, [&](const FileRead& each) { return std::abs(excess(each)); });
  const auto excess_at = [&](double factor) {
    files.bytes = Bytes::checked(logged.bytes.real() * factor);
    return excess(files);
  };
  const double factor = edge_between(0.8, 1.25, 12, [&](double each) { return excess_at(each) >= 0; });
  return excess_at(factor) == 0 ? std::optional{files} : std::nullopt;
}

/// Absent where the tasks of the scan do not follow the split rule.
std::optional<FileRead> files_of(const SourceInput& source, const Scan& scan, const std::optional<Estimate>& decoded,
                                 const Lowering& at) {
  if (scan.source != Scan::Of::files || scan.bucketed || at.stage().partial) return std::nullopt;
  if (at.stage().runs<sparkplan::Coalesce>() && !source.files) return std::nullopt;
  const PartitioningConf& conf = at.conf().partitioning;
  const auto tasks = std::ssize(*at.op().tasks);
  // Where the log does not count them, or not all were read, each task has one: of the size that it read, or a whole
  // split, or one that is too small to be cut.
  std::vector<std::pair<std::int64_t, Bytes>> candidates{
      {tasks, Bytes::checked(bytes_read(scan, at).value_or(likely_bytes(decoded, at)))},
      {tasks, Bytes::checked((scan.iceberg ? 128_MiB : conf.max_partition_bytes).real() * number(tasks))},
      {tasks, Bytes::checked(conf.open_cost.real() * number(tasks) / 2)}};
  if (source.files) candidates.insert(candidates.begin(), *source.files);
  // A table's read.split.target-size is not logged.
  using SplitSizes = std::vector<std::optional<Bytes>>;
  const SplitSizes split_sizes = scan.iceberg ? SplitSizes{128_MiB, 256_MiB, 512_MiB, 64_MiB, 32_MiB} : SplitSizes(1);
  const FileFormat format = scan.format == "parquet" ? FileFormat::parquet
                            : scan.format == "orc"   ? FileFormat::orc
                                                     : FileFormat::text;
  for (const auto& [count, bytes] : candidates) {
    for (const std::optional<Bytes>& split_size : split_sizes) {
      const auto files = fit_files({.count = count, .bytes = bytes, .format = format, .split_size = split_size}, at);
      if (!files) continue;
      if (source.files != std::pair{count, bytes})
        at.assume("file_sizes",
                  "The log does not give the files of a scan, so its tasks under more data are estimated.");
      FileRead whole = *files;
      whole.splittable = false;
      const bool compressed = source.files && !scan.is_columnar() && is_compressed_text(scan, source.files->second, at);
      return compressed && std::ssize(split_scan(whole, 1, conf, at.stage().total_cores)) == tasks ? whole : files;
    }
  }
  return std::nullopt;
}

/// The width of a row in a columnar reader's batch, where that may be far more than its types suggest.
std::optional<Estimate> decoded_width(const SourceInput& source, const Scan& scan, const Lowering& at) {
  const ObservedOperator& op = at.op();
  if (!scan.is_columnar() || op.rows.seen <= 0) return std::nullopt;
  if (const auto bytes = source.files ? std::optional{source.files->second.real()} : bytes_read(scan, at)) {
    const double on_disk = *bytes / op.rows.total;
    return on_disk > assumed::kWideOnDisk ? width_behind(on_disk, at.solved()) : std::nullopt;
  }
  const Estimate& usual = at.solved().row_bytes;
  const double by_time = sum_over(*op.tasks, &TaskMetrics::cpu_seconds) * assumed::kMostDecodedPerSecond / op.rows.seen;
  if (at.solved().source != Source::assumed || by_time <= usual.high) return std::nullopt;
  return Estimate{usual.low, to_digits(by_time)};
}

/// The heap that a reader of text, JSON or binary files takes for its largest record, which may be a whole file.
Estimate largest_record(const SourceInput& source, const Scan& scan, const Lowering& at) {
  const ObservedOperator& op = at.op();
  const double files = source.files ? number(source.files->first) : number(op.tasks->size());
  double read = 0;
  double record = 0;
  for (const ObservedTask* task : *op.tasks) {
    if (task == nullptr || op.rows.by_task(*task) <= 0) continue;
    read = std::max(read, number(task->metrics->input_bytes));
    record = std::max(record, number(task->metrics->input_bytes) /
                                  std::max(number(task->metrics->input_records), op.rows.by_task(*task)));
  }
  if (scan.filtered && op.rows.total != files) record = 0;
  const bool parsed = scan.format == "json" || scan.format == "xml";
  const Estimate copies = parsed ? assumed::kParsedRecord : assumed::kCopiedRecord;
  const Estimate unpacked = scan.compressed ? assumed::kUnpackedText : 1;
  Estimate held{record * copies.low * unpacked.low, record * copies.high * unpacked.high};
  // A multiLine file that is one array is parsed whole, yet gives a row for each element, as JSON lines do.
  const bool copying = sum_over(*op.tasks, &TaskMetrics::gc_time) >
                       assumed::kCollectorIsCopying * sum_over(*op.tasks, &TaskMetrics::run_time);
  const double file = read * std::min(number(op.tasks->size()) / files, 1.0);
  if (scan.format == "json" && files >= number(op.tasks->size()) && copying && held.high < file) {
    held = {file, file * copies.high * unpacked.high};
  }
  return to_digits(held);
}

}  // namespace

Stream lower_operator(const SourceInput& source, const Lowering& at) {
  const ObservedOperator& op = at.op();
  const double mean = std::round(op.rows.seen / std::max(successes_in(*op.tasks), 1.0));
  std::vector<double> sizes;
  for (const ObservedTask* task : *op.tasks) sizes.push_back(task != nullptr ? op.rows.by_task(*task) : mean);
  const Volume volume{op.rows.total, at.solved().row_bytes, at.solved().scaling, source.table};
  const Scan scan = op.scan() ? *op.scan() : Scan{op.node != nullptr ? Scan::Of::rows : Scan::Of::rdd};

  OperatorKind read = PartitionRead{std::ssize(sizes), fit_sizes(sizes), volume};
  const std::optional<Estimate> decoded = decoded_width(source, scan, at);
  const bool reads_records = (scan.source == Scan::Of::files && !scan.is_columnar()) ||
                             (scan.source == Scan::Of::rdd && !source.origin && !at.stage().partial);
  Estimate record = reads_records ? largest_record(source, scan, at) : 0;
  if (std::optional<FileRead> files = files_of(source, scan, decoded, at)) {
    files->volume = volume;
    files->decoded_row_bytes = decoded;
    if (sizes.size() > 1) files->known_sizes = KnownSizes{std::ssize(sizes), fit_sizes(sizes)};
    read = *files;
  } else if (scan.source == Scan::Of::files) {
    const FilesConf& conf = at.conf().files;
    const double batch = std::min(mean, number((scan.format == "orc" ? conf.orc : conf.parquet).batch_rows));
    const auto [low, high] = times(decoded.value_or(volume.row_bytes), batch);
    if (scan.is_columnar()) record = to_digits({low * assumed::kCopiedRecord.low, high * assumed::kCopiedRecord.high});
    if (!at.stage().partial)
      at.assume("fixed_splits",
                "A scan keeps the task count of the log, which does not show how its files were split.");
  }
  const Stream rows = at.tree.read(std::move(read), volume.rows, volume.row_bytes);
  if (scan.source == Scan::Of::unknown) {
    return at.tree.add(Unmodelled{"the source of " + op.node->name + (source.table.empty() ? "" : " " + source.table)},
                       {rows});
  }
  return record.high < assumed::kNoticeableRecord ? rows : at.tree.add(UserCode{.largest_record = record}, {rows});
}

}  // namespace spillway::inference
