#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <set>
#include <utility>

#include "model/workload/flow.h"
#include "tools/scenario/forms/tables.h"
#include "tools/scenario/workload/draft.h"

namespace spillway::scenario {
namespace {

/// A MERGE is the only join that is not an inner one before its keys are read.
constexpr SortMergeJoin kMerge{JoinType::full_outer};

/// The default operator that `name` names. The last of the reads stands for them all.
OperatorKind kind_named(Json name) {
  static const auto all_kinds = []<std::size_t... Index>(std::index_sequence<Index...> /*all*/) {
    return std::array{OperatorKind{std::in_place_index<Index>}...};
  }(std::make_index_sequence<std::variant_size_v<OperatorKind>>{});
  std::span<const OperatorKind> kinds = all_kinds;
  while (traits_of(kinds[1]).inputs == Inputs::none) kinds = kinds.subspan(1);
  std::vector<std::string_view> names;
  for (const OperatorKind& kind : kinds) names.push_back(traits_of(kind).name);
  names.emplace_back("merge");
  const std::size_t chosen = name.choice(names);
  return chosen < kinds.size() ? kinds[chosen] : kMerge;
}

/// Builds one stage's tree. A chain keeps a list of open ends; each operator takes them all and leaves its own.
class TreeReader {
 public:
  TreeReader(StageIndex stage, Draft& draft)
      : stage_{stage}, draft_{draft}, operators_{draft.workload.stages[stage].operators} {}

  void read_root(JsonObject& object) {
    sort_for_write(read_chain(object));
    for (const auto& [read, parent] : parents_)
      std::get<ShuffleRead>(operators_[read].kind).shuffle = shuffle_of_stage(parent, draft_);
    if (!set_aside_.empty()) {
      set_aside_.begin()->second.first.fail("no operator reads this one", R"(name it in "inputs", or remove its "id")");
    }
    for (const Json unjoined : broadcast_stages_) {
      if (joined_.contains(broadcast_of_stage(unjoined, draft_))) continue;
      unjoined.fail(unjoined.shown() + " writes a broadcast that nothing here joins", "add a broadcast_join");
    }
  }

 private:
  using Ends = std::vector<OperatorIndex>;

  /// A stage, or a branch of one: `read`, then `operators`. It finishes `object`.
  OperatorIndex read_chain(JsonObject& object) {
    const std::optional<Json> read = object.get("read");
    const Json::Range steps = object.elements("operators");
    object.finish();
    for (const Json step : steps) {
      const std::optional<Json> name = step.get("broadcast");
      if (name && (name->is(JsonKind::string) || name->is(JsonKind::number))) named_broadcasts_.insert(name->text());
    }
    Ends ends;
    if (read) read_leaves(JsonObject{*read}, ends);
    for (const Json& step : steps) read_step(step, ends, &step == &steps.back());
    return single(ends, object.json());
  }

  void sort_for_write(OperatorIndex root) {
    const auto* const files = std::get_if<FileWrite>(&draft_.workload.stages[stage_].write);
    const auto is_that_sort = [](auto& op) { return is_any_of<Sort>(op) && std::get<Sort>(op.kind).for_write; };
    if (files == nullptr || files->partitions == 1 || files->sorted || files->fanout) return;
    if (std::ranges::none_of(operators_, is_that_sort)) add({Sort{.for_write = true}, {root}});
  }

  void read_step(Json step, Ends& ends, bool last) {
    JsonObject object{step};
    Operator op{kind_named(object.require("op", R"(name the operator, as in {"op": "sort"})"))};
    const std::optional<Json> id = object.get("id");
    Ends own;
    if (traits_of(op).inputs == Inputs::none) {
      read_leaves(object, own);
    } else {
      own = {read_operator(object, std::move(op), std::exchange(ends, {}))};
    }
    if (id && !last) {
      if (!ids_.insert(id->text()).second) id->fail("another operator has this id", "give each its own");
      set_aside_.emplace(id->text(), std::pair{*id, single(own, step)});
    } else {
      ends.insert(ends.end(), own.begin(), own.end());
    }
  }

  void read_leaves(JsonObject read, Ends& ends) {
    constexpr std::array<std::string_view, 5> kSources{"files", "partitions", "shuffle", "stages", "cache"};
    const std::optional<Json> source = at_most_one(read, kSources);
    Operator op;
    if (const std::optional<Json> output = read.get("output")) decode(*output, op, {});
    if (!source) {
      for (const std::string_view key : kVolumeKeys) read.get(key);
      read.finish();
      read.json().fail("it does not say what is read", "add files, partitions, shuffle, stages or cache");
    }
    const std::string_view kind = source->key();
    bool by_map = false;
    if (kind == "shuffle" || kind == "stages") Form{read}.always("by_map", by_map);

    if (kind == "files" || kind == "partitions" || (kind == "shuffle" && source->is(JsonKind::object))) {
      op.kind = read_source(*source, read, stage_, draft_);
      if (auto* const shuffle = std::get_if<ShuffleRead>(&op.kind)) shuffle->by_map = by_map;
      ends.push_back(add(std::move(op)));
      return;
    }
    for (const std::string_view key : kVolumeKeys) {
      if (const std::optional<Json> stated = read.json().get(key))
        stated->fail("the size of this data follows from where it is made", "remove the key, or state it there");
    }
    read.finish();
    op.kind = ShuffleRead{.by_map = by_map};
    if (kind == "cache") {
      draft_.cache_reads.push_back({stage_, operators_.size(), *source});
    } else if (kind == "shuffle" && (draft_.shuffles.knows(*source) || !draft_.stages.knows(*source))) {
      op.kind = ShuffleRead{draft_.shuffles.find(*source), by_map};
    } else {
      for (const Json parent : source->one_or_many()) read_parent(parent, op, ends);
      return;
    }
    ends.push_back(add(std::move(op)));
  }

  void read_parent(Json parent, const Operator& read, Ends& ends) {
    const Write& write = draft_.workload.stages[draft_.stages.find(parent)].write;
    const bool named = named_broadcasts_.contains(parent.text());
    if (std::holds_alternative<BroadcastWrite>(write) || (named && std::holds_alternative<std::monostate>(write))) {
      broadcast_stages_.push_back(parent);
      if (!named) unclaimed_.push_back(parent);
    } else {
      parents_.emplace(ends.emplace_back(add(read)), parent);
    }
  }

  void read_inputs(Json::Range inputs, Ends& ends) {
    std::set<std::string_view> parents;
    for (const OperatorIndex end : ends) {
      if (parents_.contains(end)) parents.insert(parents_.at(end).text());
    }
    for (const Json input : inputs) {
      if (input.is(JsonKind::object)) {
        JsonObject branch{input};
        ends.push_back(read_chain(branch));
      } else if (const auto named = set_aside_.extract(input.text())) {
        ends.push_back(named.mapped().second);
      } else if (ids_.contains(input.text())) {
        input.fail(input.shown() + " already has a reader", "to use rows twice, shuffle or cache them");
      } else if (parents.contains(input.text())) {
        input.fail(input.shown() + R"( is already an input, through "read")", "name it in one of the two places");
      } else if (!ids_.empty() && !draft_.stages.knows(input)) {
        const std::vector<std::string_view> known{ids_.begin(), ids_.end()};
        input.fail("no earlier operator and no stage is named " + input.shown(),
                   suggestion(input.text(), known, "list each operator after its inputs"));
      } else {
        read_parent(input, Operator{ShuffleRead{}}, ends);
      }
    }
  }

  OperatorIndex read_operator(JsonObject& object, Operator op, Ends ends) {
    const Json json = object.json();
    read_inputs(object.elements("inputs"), ends);
    if (op.kind == OperatorKind{kMerge}) return read_merge(object, op, ends);
    Form form{object};
    describe_kind(form, op.kind);
    describe(form, op);
    const Inputs takes = traits_of(op).inputs;
    if (takes == Inputs::two) return read_join(object, op, ends);
    if (auto* const join = std::get_if<BroadcastJoin>(&op.kind))
      joined_.insert(join->broadcast = claim_broadcast(object, ends));

    op.inputs = takes == Inputs::any && !ends.empty() ? ends : Ends{single(ends, json)};
    if (std::holds_alternative<Window>(op.kind)) {
      // A window sorts by its partition key and its order, and a radix sort takes only one key.
      Sort sort{.radix = false};
      bool sorted = false;
      form.always("sorted", sorted);
      form.always("radix", sort.radix);
      if (!sorted) op.inputs = {sorted_by(sort, op.inputs.front())};
    }
    if (auto* const store = std::get_if<CacheStore>(&op.kind)) store->cache = read_cache(object);
    if (grouping_of(op.kind) != nullptr) draft_.aggregations.push_back({stage_, operators_.size(), json});
    object.finish();
    return add(std::move(op));
  }

  /// Copy-on-write rewrites every row of the files that it touches, and merge-on-read only those of the source.
  OperatorIndex read_merge(JsonObject& object, Operator& op, const Ends& ends) {
    constexpr std::array<std::string_view, 2> kModes{"copy_on_write", "merge_on_read"};
    const std::optional<Json> mode = object.get("mode");
    if (mode && mode->choice(kModes) == 1) op.kind = SortMergeJoin{JoinType::right_outer};
    describe_in(object, op);
    if (ends.size() != 2) {
      object.finish();
      object.json().fail(fmt::format("a merge needs two inputs, and this one has {}", ends.size()),
                         R"(read two "stages": the target, and then the source)");
    }
    const OperatorIndex join = read_join(object, op, ends);
    draft_.merges.push_back({stage_, join, object.json()});
    return join;
  }

  /// More than two inputs make a left-deep chain on one key, so a merge join's output needs no sort.
  OperatorIndex read_join(JsonObject& object, const Operator& op, const Ends& sides) {
    constexpr std::array<std::string_view, 4> kSorted{"false", "true", "left", "right"};
    Sort sort;
    std::string_view sorted = "true";
    if (std::holds_alternative<SortMergeJoin>(op.kind)) {
      const std::optional<Json> stated = object.get("sorted");
      sorted = kSorted.at(stated ? stated->choice(kSorted) : 0);
      Form{object}.always("radix", sort.radix);
    }
    object.finish();
    if (sides.size() < 2) {
      object.json().fail(fmt::format("a join needs two inputs, and this one has {}", sides.size()),
                         R"(read two "stages", or name the other side in "inputs")");
    }
    OperatorIndex left = sorted == "true" || sorted == "left" ? sides.front() : sorted_by(sort, sides.front());
    for (std::size_t side = 1; side < sides.size(); ++side) {
      Operator join = side + 1 == sides.size() ? op : Operator{op.kind};
      join.inputs = {left, sorted == "true" || sorted == "right" ? sides[side] : sorted_by(sort, sides[side])};
      left = add(std::move(join));
    }
    return left;
  }

  /// The broadcast that a join names, else the next that the stage reads and no join names, else the second of two
  /// reads.
  DatasetIndex claim_broadcast(JsonObject& object, Ends& ends) {
    if (!object.get("broadcast") && unclaimed_.empty() && ends.size() == 2 && parents_.contains(ends.back())) {
      unclaimed_.push_back(parents_.extract(ends.back()).mapped());
      operators_[ends.back()] = {PartitionRead{}};  // which nothing reads, so that `canonical` drops it
      ends.pop_back();
    }
    if (object.get("broadcast") || unclaimed_.empty()) {
      const char* const fix = R"(name the stage that is broadcast, or give its size: {"bytes": "50m"})";
      return read_joined_broadcast(object.require("broadcast", fix), stage_, draft_);
    }
    const Json next = unclaimed_.front();
    unclaimed_.pop_front();
    return broadcast_of_stage(next, draft_);
  }

  DatasetIndex read_cache(JsonObject& object) {
    const DatasetIndex index = draft_.workload.caches.size();
    Cache cache{.name = draft_.caches.add(index, object, usual_dataset_name(draft_.workload.stages[stage_])),
                .producer = stage_,
                .stored_by = operators_.size()};
    describe_in(object, cache);
    if (const std::optional<Json> last = object.get("unpersist_after"))
      cache.unpersist_after = draft_.stages.find(*last);
    draft_.workload.caches.push_back(std::move(cache));
    return index;
  }

  /// Several ends with no join are a union.
  OperatorIndex single(const Ends& ends, Json user) {
    if (ends.empty()) user.fail("it has no rows to work on", R"(give the stage a "read", or the operator "inputs")");
    return ends.size() == 1 ? ends.front() : add({Union{}, ends});
  }

  OperatorIndex sorted_by(Sort sort, OperatorIndex input) {
    return std::holds_alternative<Sort>(operators_[input].kind) ? input : add({sort, {input}});
  }

  OperatorIndex add(Operator op) {
    operators_.push_back(std::move(op));
    return operators_.size() - 1;
  }

  static constexpr std::array<std::string_view, 7> kVolumeKeys{
      "rows", "bytes", "compressed_bytes", "row_bytes", "columns", "scaling", "source"};

  StageIndex stage_;
  Draft& draft_;
  std::vector<Operator>& operators_;
  std::map<OperatorIndex, Json>
      parents_;  ///< reads of other stages, settled last because a broadcast join may claim one
  std::set<std::string_view> ids_;
  std::map<std::string_view, std::pair<Json, OperatorIndex>> set_aside_;  ///< operators with an id and no reader
  std::set<std::string_view> named_broadcasts_;  ///< what the stage's joins give as their `broadcast`
  std::vector<Json> broadcast_stages_;           ///< the stages it reads that write a broadcast
  std::deque<Json> unclaimed_;                   ///< those of them that no join names
  std::set<DatasetIndex> joined_;
};

}  // namespace

void read_operator_tree(JsonObject& object, StageIndex stage, Draft& draft) {
  TreeReader{stage, draft}.read_root(object);
}

}  // namespace spillway::scenario
