#include <algorithm>
#include <array>
#include <ranges>

#include "model/config/spelling.h"
#include "tools/inference/attribute/stage_reader.h"

namespace spillway::inference {
namespace {

bool combines_on_map_side(const ObservedRdd* shuffled) {
  constexpr auto kCombining =
      std::to_array<std::string_view>({"reduceByKey", "combineByKey", "aggregateByKey", "foldByKey", "distinct",
                                       "countByKey", "countByValue", "treeAggregate", "treeReduce"});
  return shuffled != nullptr &&
         std::ranges::any_of(kCombining, [&](std::string_view name) { return shuffled->scope.starts_with(name); });
}

std::size_t add_rdd_source(StageReader& reader) {
  const LoggedStage& stage = reader.stage();
  // An RDD that reads files is named by their path.
  const auto files = std::ranges::find_if(
      reader.rdds, [](const ObservedRdd* rdd) { return contains(rdd->scope, "File") && contains(rdd->name, "/"); });
  const SourceInput source{files != reader.rdds.end() ? std::string{sparkplan::table_at((*files)->name)} : ""};
  ObservedOperator read{.role = source, .record_bytes = assumed::kUnknownRecordBytes};
  const TaskCount records_read = [](const ObservedTask& task) {
    return number(task.metrics->shuffle_read_records) + number(task.metrics->input_records);
  };
  if (const double records = stage.total(records_read); records > 0) {
    const double shuffled = stage.total(&TaskMetrics::shuffle_read_bytes) / kDefaultCompression;
    read.record_bytes = to_digits(std::max((stage.total(&TaskMetrics::input_bytes) + shuffled) / records, 8.0));
    return reader.add_read(std::move(read), records_read);
  }
  // Generated rows are counted only as they are written. A cache or a result is sized by its rows, so there are some.
  const TaskCount written = [](const ObservedTask& task) {
    return number(task.metrics->shuffle_write_records) + number(task.metrics->output_records);
  };
  const TaskCount some = [](const ObservedTask& /*task*/) { return assumed::kUncountedRows; };
  return reader.add_read(std::move(read), stage.total(written) > 0 ? written : some);
}

std::size_t add_rdd_shuffles(StageReader& reader, const ObservedRdd& shuffled) {
  const LoggedStage& stage = reader.stage();
  std::vector<std::size_t> reads;
  RowCount all{0, stage.total(&TaskMetrics::shuffle_read_records), &TaskMetrics::shuffle_read_records};
  double maps = 0;
  for (const DatasetIndex index : reader.parent_shuffles()) {
    if (shuffled.partitions != std::ssize(stage.tasks)) break;
    const ObservedShuffle& shuffle = reader.observed.shuffles[index];
    reads.push_back(reader.add_read({ShuffleRead{index}}, reader.share_of_records(index), shuffle.rows));
    all.total += shuffle.rows;
    maps = number(reader.observed.at(shuffle.written_at).tasks->size());
  }
  std::size_t last = reads.empty() ? add_rdd_source(reader) : reads.front();
  if (reads.size() > 1) {
    last = reader.add({.role = RddCogroup{}, .inputs = reads});
    reader.at(last).rows = all;
  }
  if (shuffled.name == "ShuffledRowRDD") return last;  // a query's rows pass through, into no map
  const bool sorts = shuffled.scope.starts_with("sortBy") || contains(shuffled.scope, "AndSort");
  const RddMap map = sorts ? RddMap::sorted : combines_on_map_side(&shuffled) ? RddMap::reduced : RddMap::groups;
  const bool combines_too = stage.log->writes_shuffle && combines_on_map_side(reader.shuffled_rdds[stage.last_rdd->id]);
  const auto objects = reduce_side_objects(stage, map, maps, combines_too ? 0.5 : 1);
  return objects ? reader.add({.role = *objects, .inputs = {last}}) : last;
}

}  // namespace

std::size_t StageReader::add_rdds() {
  const auto shuffled = std::ranges::find_if(rdds, [](const ObservedRdd* rdd) { return is_shuffled(*rdd); });
  const auto cached = std::ranges::find_if(rdds, [&](const ObservedRdd* rdd) {
    return filled_cache(*rdd) && fill_of(*filled_cache(*rdd)).tasks->size() == all_tasks->size();
  });
  std::size_t last = 0;
  if (shuffled != rdds.end()) {
    last = add_rdd_shuffles(*this, **shuffled);
  } else if (cached != rdds.end()) {
    const CacheRead blocks{*filled_cache(**cached)};
    const double rows = fill_of(blocks.cache).rows.total;
    last = add_read({blocks}, [each = rows / number(all_tasks->size())](const auto&) { return each; }, rows);
  } else {
    last = add_rdd_source(*this);
  }
  if (std::ranges::count(rdds, "PythonRDD", &ObservedRdd::name) > 0)
    last = add({.role = PythonRdd{}, .inputs = {last}});
  return add_persisted(last);
}

std::size_t StageReader::add_persisted(std::size_t last) {
  for (const ObservedRdd* rdd : std::views::reverse(rdds)) {
    if (is_persisted(*rdd) && rdd->partitions == std::ssize(*all_tasks)) last = add_cache(last, *rdd, false);
  }
  return last;
}

// An RDD's records are measured only after compression. What its writer held shows in the task's peak.
void StageReader::describe_rdd_shuffle(ObservedShuffle& shuffle) const {
  const ConsumerConf& conf = stage().conf->consumers;
  ObservedOperator& output = at(shuffle.written_at.op);
  output.columns = nullptr;
  if (shuffle.written_row_bytes)
    output.record_bytes = to_digits(*shuffle.written_row_bytes / (conf.shuffle_compress ? kDefaultCompression : 1), 6);
  const ObservedRdd reader = shuffle.reader != nullptr ? *shuffle.reader : ObservedRdd{};
  if (reader.scope.starts_with("sortBy")) shuffle.known.partitioning = Partitioning::range;
  if (reader.name != "ShuffledRowRDD") shuffle.known.api = ShuffleApi::rdd;

  const double records = stage().total(&TaskMetrics::shuffle_write_records);
  const bool combines = combines_on_map_side(&reader);
  const bool buffers = reader.name != "ShuffledRowRDD" && reader.partitions > conf.bypass_merge_threshold && !conf.kryo;
  const bool reduces_too = std::ranges::any_of(stage().operators, &ObservedOperator::as<RddCombine>);
  const double rows_in = combines ? std::max(output.rows.seen, records) : records;
  const bool holds = records > 0 && (combines || buffers);
  const auto bytes = holds ? map_side_object_bytes(stage(), rows_in, reduces_too ? 0.5 : 1) : std::nullopt;
  recount(shuffle.written_at.op, bytes ? rows_in : records);
  if (!bytes) return;
  if (combines) shuffle.known.api = ShuffleApi::rdd_combining;
  shuffle.known.object_bytes = *bytes;
  shuffle.known.rows_per_key = to_digits(rows_in / records, 6);
}

}  // namespace spillway::inference
