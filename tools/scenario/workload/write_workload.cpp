#include "tools/scenario/workload/write_workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "tools/scenario/forms/tables.h"
#include "tools/scenario/scenario.h"

namespace spillway::scenario {
namespace {

/// A tree whose side branches nest deeper than this is written as one flat list.
constexpr int kDeepestBranch = 4;
/// A longer name is not worth repeating in each reference.
constexpr std::size_t kLongestReference = 48;

/// How the file refers to each thing of one kind: by its name where that is short and its own, else by a label.
class References {
 public:
  template <typename Thing>
  explicit References(const std::vector<Thing>& things) {
    std::map<std::string_view, int> uses;
    for (const Thing& thing : things) ++uses[thing.name];
    for (const Thing& thing : things) {
      const std::string& name = thing.name;
      const bool serves = uses[name] == 1 && !name.empty() && name.size() <= kLongestReference && name.front() != '#';
      words_.push_back(serves ? name : fmt::format("#{}", words_.size()));
    }
  }

  [[nodiscard]] bool labelled(std::size_t index) const { return words_[index].front() == '#'; }
  [[nodiscard]] JsonValue to(std::size_t index) const { return words_[index]; }
  void write_label(std::size_t index, JsonValue& out) const {
    if (labelled(index)) out.set("label", to(index));
  }

 private:
  std::vector<std::string> words_;
};

int branch_depth(const std::vector<Operator>& operators) {
  std::vector<int> depths;
  for (const Operator& op : operators) {
    int depth = 0;
    for (const OperatorIndex input : op.inputs)
      depth = std::max(depth, depths[input] + (input == op.inputs[0] ? 0 : 1));
    depths.push_back(depth);
  }
  return depths.back();
}

class WorkloadWriter {
 public:
  explicit WorkloadWriter(const Workload& workload)
      : workload_{canonical(workload)},
        stages_{workload_.stages},
        shuffles_{workload_.shuffles},
        broadcasts_{workload_.broadcasts},
        caches_{workload_.caches},
        shuffle_declared_(workload_.shuffles.size()),
        broadcast_declared_(workload_.broadcasts.size()) {
    for (StageIndex index = 0; index < workload_.stages.size(); ++index) ++number_uses_[number_of(index)];
  }

  JsonValue write() {
    JsonValue out = JsonValue::object();
    describe_in(out, workload_);
    JsonValue profiles = JsonValue::object();
    for (const auto& [name, settings] : workload_.profiles) profiles.set(name, encode(settings, {}));
    JsonValue stages = JsonValue::array();
    for (stage_ = 0; stage_ < workload_.stages.size(); ++stage_) stages.push(write_stage());
    JsonValue assumptions = JsonValue::array();
    for (const Assumption& assumption : workload_.assumptions) assumptions.push(write_assumption(assumption));
    out.set_unless_empty("profiles", std::move(profiles))
        .set("stages", std::move(stages))
        .set_unless_empty("assumptions", std::move(assumptions));
    return out;
  }

 private:
  Stage& stage() { return workload_.stages[stage_]; }

  [[nodiscard]] int number_of(StageIndex index) const {
    return workload_.stages[index].id.value_or(static_cast<int>(index));
  }
  /// Spark's id serves in place of a label.
  [[nodiscard]] bool goes_by_id(StageIndex index) const {
    return stages_.labelled(index) && workload_.stages[index].id && number_uses_.at(number_of(index)) == 1;
  }
  [[nodiscard]] JsonValue to_stage(StageIndex index) const {
    return goes_by_id(index) ? JsonValue{number_of(index)} : stages_.to(index);
  }

  [[nodiscard]] JsonValue write_assumption(const Assumption& assumption) const {
    JsonValue out = JsonValue::object();
    out.set("code", assumption.code);
    if (assumption.stage) out.set("stage", to_stage(*assumption.stage));
    out.set("message", assumption.message);
    return out;
  }

  JsonValue write_stage() {
    JsonValue out = JsonValue::object();
    out.set("name", stage().name);
    Form form{out};
    form.field("id", stage(), &Stage::id);
    if (!goes_by_id(stage_)) stages_.write_label(stage_, out);
    describe(form, stage());
    JsonValue after = JsonValue::array();
    for (const StageIndex earlier : stage().after) after.push(to_stage(earlier));
    out.set_unless_empty("after", std::move(after)).set_unless_empty("conf", encode(stage().conf, {}));

    feeds_from_partial_ = false;
    if (branch_depth(stage().operators) <= kDeepestBranch) {
      write_chain(stage().operators.size() - 1, out);
    } else {
      out.set("operators", write_flat());
    }
    out.set_unless_empty("write", write_destination());
    return out;
  }

  /// The line of first inputs down from `top` is the chain, and any other input is a branch of its own.
  void write_chain(OperatorIndex top, JsonValue& out) {
    std::vector<Operator>& operators = stage().operators;
    std::vector<OperatorIndex> chain;
    for (; !operators[top].inputs.empty(); top = operators[top].inputs.front()) chain.push_back(top);
    std::ranges::reverse(chain);

    JsonValue read = JsonValue::object();
    write_read(operators[top], read);
    JsonValue steps = JsonValue::array();
    for (const OperatorIndex index : chain) {
      JsonValue branches = JsonValue::array();
      for (const OperatorIndex input : std::span{operators[index].inputs}.subspan(1)) {
        JsonValue branch = JsonValue::object();
        write_chain(input, branch);
        branches.push(std::move(branch));
      }
      JsonValue step = write_operator(operators[index]);
      step.set_unless_empty("inputs", std::move(branches));
      steps.push(std::move(step));
    }
    out.set("read", std::move(read)).set_unless_empty("operators", std::move(steps));
  }

  /// In post-order, an only input comes just before its reader. All others have ids.
  JsonValue write_flat() {
    std::vector<Operator>& operators = stage().operators;
    const auto id = [](OperatorIndex index) { return JsonValue{fmt::format("op{}", index)}; };
    JsonValue steps = JsonValue::array();
    for (OperatorIndex index = 0; index < operators.size(); ++index) {
      JsonValue step = write_operator(operators[index]);
      if (index + 1 < operators.size() && operators[index + 1].inputs.size() != 1) step.set("id", id(index));
      if (operators[index].inputs.size() > 1) {
        JsonValue inputs = JsonValue::array();
        for (const OperatorIndex input : operators[index].inputs) inputs.push(id(input));
        step.set("inputs", std::move(inputs));
      }
      steps.push(std::move(step));
    }
    return steps;
  }

  JsonValue write_operator(Operator& op) {
    JsonValue out = JsonValue::object();
    out.set("op", traits_of(op).name);
    if (op.inputs.empty()) {
      write_read(op, out);
      return out;
    }
    if (const auto* const join = std::get_if<BroadcastJoin>(&op.kind)) {
      out.set("broadcast", write_joined_broadcast(join->broadcast));
    }
    if (const auto* const store = std::get_if<CacheStore>(&op.kind)) write_cache(store->cache, out);
    Form form{out};
    describe_kind(form, op.kind);
    if (const bool* const partial = partial_flag_of(op.kind); partial != nullptr && *partial)
      feeds_from_partial_ = true;
    const auto is_sort = [&](OperatorIndex input) {
      return std::holds_alternative<Sort>(stage().operators[input].kind);
    };
    const bool needs_order = std::holds_alternative<SortMergeJoin>(op.kind) || std::holds_alternative<Window>(op.kind);
    if (needs_order && !std::ranges::all_of(op.inputs, is_sort)) out.set("sorted", true);
    describe_output(form, op);
    return out;
  }

  void write_read(Operator& op, JsonValue& out) {
    if (auto* const files = std::get_if<FileRead>(&op.kind)) {
      out.set("files", encode(*files, {}));
      describe_in(out, files->volume);
    } else if (auto* const partitions = std::get_if<PartitionRead>(&op.kind)) {
      out.set("partitions", encode(*partitions, {}));
      describe_in(out, partitions->volume);
    } else if (const auto* const read = std::get_if<ShuffleRead>(&op.kind)) {
      write_shuffle_read(*read, out);
    } else {
      out.set("cache", caches_.to(std::get<CacheRead>(op.kind).cache));
    }
    JsonValue output = JsonValue::object();
    Form form{output};
    describe_output(form, op);
    out.set_unless_empty("output", std::move(output));
  }

  void write_shuffle_read(const ShuffleRead& read, JsonValue& out) {
    Shuffle& shuffle = workload_.shuffles[read.shuffle];
    if (shuffle.producer) {
      JsonValue parents = JsonValue::array();
      parents.push(to_stage(*shuffle.producer));
      out.set("stages", std::move(parents));
    } else if (shuffle_declared_[read.shuffle]) {
      out.set("shuffle", shuffles_.to(read.shuffle));
    } else {
      shuffle_declared_[read.shuffle] = true;
      JsonValue fields = JsonValue::object();
      shuffles_.write_label(read.shuffle, fields);
      write_dataset(shuffle, fields);
      out.set("shuffle", std::move(fields));
      describe_in(out, shuffle.volume);
    }
    if (read.by_map) out.set("by_map", true);
  }

  JsonValue write_joined_broadcast(DatasetIndex index) {
    Broadcast& broadcast = workload_.broadcasts[index];
    if (broadcast.producer || broadcast_declared_[index]) return broadcasts_.to(index);
    broadcast_declared_[index] = true;
    JsonValue out = write_broadcast(index);
    describe_in(out, broadcast.volume);
    return out;
  }

  JsonValue write_broadcast(DatasetIndex index) {
    JsonValue out = JsonValue::object();
    broadcasts_.write_label(index, out);
    write_dataset(workload_.broadcasts[index], out);
    return out;
  }

  void write_cache(DatasetIndex index, JsonValue& out) {
    Cache& cache = workload_.caches[index];
    caches_.write_label(index, out);
    write_dataset(cache, out);
    if (cache.unpersist_after) out.set("unpersist_after", to_stage(*cache.unpersist_after));
  }

  template <typename Dataset>
  void write_dataset(Dataset& dataset, JsonValue& out) {
    if (dataset.name != usual_dataset_name(stage())) out.set("name", dataset.name);
    describe_in(out, dataset);
  }

  JsonValue write_destination() {
    JsonValue out = JsonValue::object();
    const Write& write = stage().write;
    if (const auto* const shuffled = std::get_if<ShuffleWrite>(&write)) {
      Shuffle& shuffle = workload_.shuffles[shuffled->shuffle];
      JsonValue fields = JsonValue::object();
      write_dataset(shuffle, fields);
      if (feeds_from_partial_ && shuffle.keys == Keys{}) fields.set("keys", JsonValue::object());
      out.set("shuffle", std::move(fields));
    } else if (const auto* const broadcast = std::get_if<BroadcastWrite>(&write)) {
      out.set("broadcast", write_broadcast(broadcast->broadcast));
    } else if (const auto* const collect = std::get_if<CollectWrite>(&write)) {
      out.set("collect", encode(*collect, {}));
    } else if (const auto* const files = std::get_if<FileWrite>(&write)) {
      out.set("files", encode(*files, {}));
    }
    return out;
  }

  Workload workload_;
  References stages_;
  References shuffles_;
  References broadcasts_;
  References caches_;
  std::vector<bool> shuffle_declared_;
  std::vector<bool> broadcast_declared_;
  std::map<int, int> number_uses_;
  StageIndex stage_ = 0;
  bool feeds_from_partial_ = false;  ///< the stage has a partial aggregation, whose key count its shuffle would take
};

}  // namespace

JsonValue write_workload(const Workload& workload) { return WorkloadWriter{workload}.write(); }

}  // namespace spillway::scenario
