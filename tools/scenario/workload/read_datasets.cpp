#include <fmt/format.h>

#include <cmath>

#include "model/config/spelling.h"
#include "tools/scenario/forms/tables.h"
#include "tools/scenario/workload/draft.h"

namespace spillway::scenario {
namespace {

/// What a source says of its size apart from the keys of its volume. read_volume completes it.
struct SourceSize {
  std::optional<double> stored_bytes;  ///< compressed, and stated outright
  std::optional<double> summed_bytes;  ///< the sum of its `sizes`, which is dropped if anything else gives a total
  bool sum_is_compressed = false;
  std::optional<double> compression;
};

/// Figures copied from the Spark UI are rounded, so three that describe one thing need not agree exactly.
constexpr double kVolumeTolerance = 0.05;

/// Reads `rows`, `bytes`, `compressed_bytes`, `row_bytes`, `columns`, `scaling` and `source`, derives those that are
/// missing, and finishes `object`. What has to be assumed joins the workload's assumptions.
Volume read_volume(JsonObject& object, SourceSize& size, StageIndex stage, Draft& draft) {
  const auto assume = [&](const char* code, std::string message) {
    draft.workload.assumptions.push_back({code, stage, std::move(message)});
  };
  Volume volume;
  std::optional<Estimate> width = read_row_width(object);
  std::optional<double> rows;
  std::optional<double> bytes;
  Form form{object};
  form.always("rows", rows);
  form.always("bytes", bytes, kSize);
  form.always("compressed_bytes", size.stored_bytes, kSize);
  describe(form, volume);
  object.finish();

  const bool has_total = bytes || (rows && width);
  if (has_total || size.stored_bytes) size.summed_bytes.reset();
  if (size.summed_bytes) (size.sum_is_compressed ? size.stored_bytes : bytes) = size.summed_bytes;
  if (!has_total && size.stored_bytes) {
    bytes = *size.stored_bytes / size.compression.value_or(kDefaultCompression);
    if (!size.compression) {
      assume("default_compression", fmt::format("Only the compressed size of a source is given; it is taken to be {} "
                                                "of the size in memory. State its bytes.",
                                                kDefaultCompression));
    }
  }

  const Json json = object.json();
  if (!rows && !bytes) json.fail("its size is missing", R"(add "bytes" or "rows")");
  if (rows && bytes && width &&
      (*bytes < *rows * width->low * (1 - kVolumeTolerance) || *bytes > *rows * width->high * (1 + kVolumeTolerance))) {
    json.fail(
        fmt::format("{:g} rows of {:g} bytes are not {}", *rows, width->middle(), to_string(Bytes::checked(*bytes))),
        "keep two of rows, bytes and row_bytes; in a shape, null removes a key");
  }
  const bool empty = rows.value_or(0) + bytes.value_or(0) == 0;
  if (!width && !empty && rows && bytes) width = *bytes / *rows;
  if (!width && !empty) {
    assume("default_row_width", fmt::format("The rows of a source are taken to be {} bytes wide. State its row_bytes.",
                                            volume.row_bytes.low));
  }
  volume.row_bytes = width.value_or(volume.row_bytes);
  if (!(volume.row_bytes.low > 0) || !std::isfinite(volume.row_bytes.high))
    json.fail("its rows and bytes give a row no width", "make both 0, or neither");
  volume.rows = rows ? *rows : *bytes / volume.row_bytes.middle();
  check_size(json, {volume.rows, volume.row_bytes.high});

  const double in_memory = volume.rows * volume.row_bytes.middle();
  if (const std::optional<Json> stored = has_total ? json.get("compressed_bytes") : std::nullopt)
    size.compression = compression_of(*stored, in_memory, size.compression.has_value());
  size.compression = size.compression.value_or(kDefaultCompression);
  size.stored_bytes = size.stored_bytes.value_or(in_memory * *size.compression);
  return volume;
}

DatasetIndex add_shuffle(JsonObject& object, StageIndex stage, bool produced, Draft& draft) {
  const DatasetIndex index = draft.workload.shuffles.size();
  Shuffle& shuffle = draft.workload.shuffles.emplace_back();
  shuffle.name = draft.shuffles.add(index, object, usual_dataset_name(draft.workload.stages[stage]));
  if (produced) {
    shuffle.producer = stage;
    object.get("compressed_bytes");  // read once the size in memory is known
  }
  describe_in(object, shuffle);
  object.finish();
  draft.shuffle_json[index] = object.json();
  return index;
}

DatasetIndex add_broadcast(JsonObject& object, StageIndex stage, Draft& draft) {
  const DatasetIndex index = draft.workload.broadcasts.size();
  Broadcast& broadcast = draft.workload.broadcasts.emplace_back();
  broadcast.name = draft.broadcasts.add(index, object, usual_dataset_name(draft.workload.stages[stage]));
  describe_in(object, broadcast);
  return index;
}

/// The `compressed` of the `sizes` in `source`.
std::optional<bool> sizes_are_compressed(Json source) {
  const std::optional<Json> flag = source.get("sizes") ? source.get("sizes")->get("compressed") : std::nullopt;
  return flag ? std::optional{decoded<bool>(*flag)} : std::nullopt;
}

FileRead read_files(Json source, JsonObject& read, StageIndex stage, Draft& draft) {
  auto files = decoded<FileRead>(source);
  const bool counted = settle_count(source, files.sizes, files.count);
  const bool stated = source.get("bytes").has_value();
  SourceSize size{stated ? files.bytes.real() : total_of(files.sizes, counted ? files.count : 0)};
  files.volume = read_volume(read, size, stage, draft);
  if (const std::optional<Json> twice = read.get("compressed_bytes"); twice && stated) {
    twice->fail(R"(the "bytes" of the files already give their compressed size)", "keep one of the two");
  }
  if (!stated) files.bytes = source.blame([&] { return Bytes::checked(*size.stored_bytes); });
  return files;
}

PartitionRead read_partitions(Json source, JsonObject& read, StageIndex stage, Draft& draft) {
  auto partitions = source.is(JsonKind::object) ? decoded<PartitionRead>(source)
                                                : PartitionRead{decoded<std::int64_t>(source, kPositiveInt)};
  if (source.is(JsonKind::object) && !settle_count(source, partitions.sizes, partitions.count))
    source.fail(R"("count" is missing)", "add the number of partitions");
  SourceSize size{.summed_bytes = total_of(partitions.sizes, partitions.count),
                  .sum_is_compressed = sizes_are_compressed(source).value_or(false)};
  partitions.volume = read_volume(read, size, stage, draft);
  return partitions;
}

DatasetIndex read_shuffle_source(Json source, JsonObject& read, StageIndex stage, Draft& draft) {
  JsonObject object{source};
  const DatasetIndex index = add_shuffle(object, stage, false, draft);
  Shuffle& shuffle = draft.workload.shuffles[index];
  const std::optional<bool> compressed = sizes_are_compressed(source);
  SourceSize size{.sum_is_compressed = compressed.value_or(false)};
  if (source.get("compression")) size.compression = shuffle.compression;
  if (const std::optional<KnownSizes>& known = shuffle.known_sizes) {
    size.summed_bytes = total_of(known->sizes, known->count > 0 ? known->count : shuffle.partitions.value_or(0));
    if (!size.summed_bytes && std::holds_alternative<QuantileSizes>(known->sizes) && !read.get("bytes") &&
        !read.get("rows") && !read.get("compressed_bytes")) {
      source.find("sizes")->fail("quantiles give a total only with the number of tasks", R"(add "count" beside them)");
    }
  }
  shuffle.volume = read_volume(read, size, stage, draft);
  shuffle.compression = *size.compression;
  if (size.summed_bytes && !compressed) {
    draft.warnings.push_back(source.where() +
                             ": this shuffle's sizes are taken as sizes in memory; if they come from "
                             "the Spark UI, add \"compressed\": true beside them");
  }
  return index;
}

template <typename Kind, typename Dataset>
Kind write_of_stage(Json reference, Draft& draft, std::vector<Dataset>& datasets, std::string_view noun) {
  const StageIndex index = draft.stages.find(reference);
  Stage& stage = draft.workload.stages[index];
  if (std::holds_alternative<std::monostate>(stage.write)) {
    stage.write = Kind{datasets.size()};
    datasets.push_back({.name = usual_dataset_name(stage), .producer = index});
  }
  if (!std::holds_alternative<Kind>(stage.write)) {
    reference.fail(fmt::format("stage {} does not write a {}", quote(stage.name), noun),
                   R"(change its "write"; to wait for it without reading its rows, use "after")");
  }
  return std::get<Kind>(stage.write);
}

}  // namespace

void check_size(Json json, const Flow& flow) {
  if (flow.rows <= kMaxCount && flow.bytes() <= kMaxBytes.real() && flow.row_bytes <= kMaxBytes.real()) return;
  json.fail(fmt::format("{:g} rows of {:g} bytes are above the limit of 1 EiB", flow.rows, flow.row_bytes),
            "check the units of its rows and widths");
}

double compression_of(Json stored, double in_memory, bool stated) {
  if (stated) stored.fail(R"(with the size in memory it decides "compression")", "keep one of the two");
  const auto bytes = decoded<double>(stored, kSize);
  if (bytes == 0 || in_memory == 0) return kDefaultCompression;
  const double ratio = bytes / in_memory;
  if (!(ratio > 0 && ratio <= kCompression.high)) {
    stored.fail(fmt::format("the compressed size is {:g} times the size in memory", ratio), "check the units");
  }
  return ratio;
}

void read_write(Json json, StageIndex stage, Draft& draft) {
  constexpr std::array<std::string_view, 4> kWrites{"shuffle", "broadcast", "collect", "files"};
  JsonObject choices{json};
  const std::optional<Json> chosen = at_most_one(choices, kWrites);
  choices.finish();
  if (!chosen) return;

  Write& write = draft.workload.stages[stage].write;
  JsonObject object{*chosen};
  if (chosen->key() == "shuffle") {
    write = ShuffleWrite{add_shuffle(object, stage, true, draft)};
  } else if (chosen->key() == "broadcast") {
    write = BroadcastWrite{add_broadcast(object, stage, draft)};
    draft.workload.broadcasts.back().producer = stage;
  } else if (chosen->key() == "collect") {
    describe_in(object, write.emplace<CollectWrite>());
  } else {
    describe_in(object, write.emplace<FileWrite>());
  }
  object.finish();
}

DatasetIndex shuffle_of_stage(Json reference, Draft& draft) {
  return write_of_stage<ShuffleWrite>(reference, draft, draft.workload.shuffles, "shuffle").shuffle;
}

DatasetIndex broadcast_of_stage(Json reference, Draft& draft) {
  return write_of_stage<BroadcastWrite>(reference, draft, draft.workload.broadcasts, "broadcast").broadcast;
}

OperatorKind read_source(Json source, JsonObject& read, StageIndex stage, Draft& draft) {
  if (source.key() == "files") return read_files(source, read, stage, draft);
  if (source.key() == "partitions") return read_partitions(source, read, stage, draft);
  return ShuffleRead{read_shuffle_source(source, read, stage, draft)};
}

DatasetIndex read_joined_broadcast(Json json, StageIndex stage, Draft& draft) {
  if (!json.is(JsonKind::object)) {
    const bool is_stage = !draft.broadcasts.knows(json) && draft.stages.knows(json);
    return is_stage ? broadcast_of_stage(json, draft) : draft.broadcasts.find(json);
  }
  JsonObject object{json};
  const DatasetIndex index = add_broadcast(object, stage, draft);
  Broadcast& broadcast = draft.workload.broadcasts[index];
  SourceSize size;
  if (json.get("compression")) size.compression = broadcast.compression;
  broadcast.volume = read_volume(object, size, stage, draft);
  broadcast.compression = *size.compression;
  return index;
}

}  // namespace spillway::scenario
