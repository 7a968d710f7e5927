#include <fmt/format.h>

#include "model/config/spelling.h"
#include "tools/scenario/forms/tables.h"
#include "tools/scenario/workload/draft.h"
#include "tools/scenario/workload/volume.h"

namespace spillway::scenario {
namespace {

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
  draft.shuffle_json.emplace_back(object.json());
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
  const std::optional<Json> sizes = source.find("sizes");
  if (!sizes || !sizes->is(JsonKind::object)) return std::nullopt;
  const std::optional<Json> flag = JsonObject{*sizes}.get("compressed");
  return flag ? std::optional{flag->boolean()} : std::nullopt;
}

/// Without a `count`, a list of sizes gives it. False when nothing does.
bool settle_count(Json source, const Sizes& sizes, std::int64_t& count) {
  const auto* const listed = std::get_if<ListedSizes>(&sizes);
  const bool stated = JsonObject{source}.get("count").has_value();
  if (!stated && listed != nullptr) count = std::ssize(listed->sizes);
  check_listed_count(source, sizes, count);
  return stated || listed != nullptr;
}

FileRead read_files(Json source, JsonObject& read, StageIndex stage, Draft& draft) {
  auto files = decoded<FileRead>(source);
  const bool counted = settle_count(source, files.sizes, files.count);
  SizeClues clues;
  clues.stored_bytes = total_of(files.sizes, counted ? files.count : 0);
  const bool stated = JsonObject{source}.get("bytes").has_value();
  if (stated) clues.stored_bytes = files.bytes.real();
  const SourceSize size = read_volume(read, clues, stage, draft);
  if (const std::optional<Json> twice = read.get("compressed_bytes"); twice && stated) {
    twice->fail(R"(the "bytes" of the files already give their compressed size)", "keep one of the two");
  }
  if (!stated) files.bytes = source.blame([&] { return Bytes::checked(size.stored_bytes); });
  files.volume = size.volume;
  return files;
}

PartitionRead read_partitions(Json source, JsonObject& read, StageIndex stage, Draft& draft) {
  PartitionRead partitions;
  if (source.is(JsonKind::object)) {
    decode(source, partitions, {});
    if (!settle_count(source, partitions.sizes, partitions.count)) {
      source.fail(R"("count" is missing)", "add the number of partitions");
    }
  } else {
    decode(source, partitions.count, kPositiveInt);
  }
  const SizeClues clues{.summed_bytes = total_of(partitions.sizes, partitions.count),
                        .sum_is_compressed = sizes_are_compressed(source).value_or(false)};
  partitions.volume = read_volume(read, clues, stage, draft).volume;
  return partitions;
}

DatasetIndex read_shuffle_source(Json source, JsonObject& read, StageIndex stage, Draft& draft) {
  JsonObject object{source};
  const DatasetIndex index = add_shuffle(object, stage, false, draft);
  Shuffle& shuffle = draft.workload.shuffles[index];
  const std::optional<bool> compressed = sizes_are_compressed(source);
  SizeClues clues{.sum_is_compressed = compressed.value_or(false)};
  if (object.get("compression")) clues.compression = shuffle.compression;
  if (const std::optional<KnownSizes>& known = shuffle.known_sizes) {
    clues.summed_bytes = total_of(known->sizes, known->count > 0 ? known->count : shuffle.partitions.value_or(0));
    if (!clues.summed_bytes && std::holds_alternative<QuantileSizes>(known->sizes) && !read.get("bytes") &&
        !read.get("rows") && !read.get("compressed_bytes")) {
      source.find("sizes")->fail("quantiles give a total only with the number of tasks", R"(add "count" beside them)");
    }
  }
  const SourceSize size = read_volume(read, clues, stage, draft);
  if (size.used_sum && !compressed) {
    draft.warnings.push_back(source.where() +
                             ": this shuffle's sizes are taken as sizes in memory; if they come from "
                             "the Spark UI, add \"compressed\": true beside them");
  }
  shuffle.volume = size.volume;
  shuffle.compression = size.compression;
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
  const DatasetIndex index = write_of_stage<ShuffleWrite>(reference, draft, draft.workload.shuffles, "shuffle").shuffle;
  draft.shuffle_json.resize(draft.workload.shuffles.size());
  return index;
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
  SizeClues clues;
  if (object.get("compression")) clues.compression = broadcast.compression;
  const SourceSize size = read_volume(object, clues, stage, draft);
  broadcast.volume = size.volume;
  broadcast.compression = size.compression;
  return index;
}

}  // namespace spillway::scenario
