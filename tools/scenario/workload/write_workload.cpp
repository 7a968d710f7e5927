#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "model/workload/flow.h"
#include "model/workload/workload.h"
#include "tools/scenario/forms/tables.h"
#include "tools/scenario/workload/draft.h"

namespace spillway::scenario {
namespace {

/// A tree whose side branches nest deeper than this is written as one flat list.
constexpr int kDeepestBranch = 4;
/// A longer name is not worth repeating in each reference.
constexpr std::size_t kLongestReference = 48;

/// How the file refers to each thing of one kind: by its name where that is short and its own, else by a label.
template <typename Thing>
std::vector<std::string> references_to(const std::vector<Thing>& things) {
  std::map<std::string_view, int> uses;
  for (const Thing& thing : things) ++uses[thing.name];
  std::vector<std::string> words;
  for (const Thing& thing : things) {
    const std::string& name = thing.name;
    const bool serves = uses[name] == 1 && !name.empty() && name.size() <= kLongestReference && name.front() != '#';
    words.push_back(serves ? name : fmt::format("#{}", words.size()));
  }
  return words;
}

bool is_label(const std::string& reference) { return reference.starts_with('#'); }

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
  explicit WorkloadWriter(const Workload& workload) : workload_{canonical(workload)} {
    for (StageIndex index = 0; index < workload_.stages.size(); ++index) ++number_uses_[number_of(index)];
  }

  JsonValue write() {
    JsonValue out = JsonValue::object();
    describe_in(out, workload_);
    JsonValue profiles = JsonValue::object();
    for (const auto& [name, settings] : workload_.profiles) profiles.set(name, encode(settings, {}));
    JsonValue stages = JsonValue::array();
    for (stage_ = 0; stage_ < workload_.stages.size(); ++stage_) stages.push(write_stage());
    out.set_unless_empty("profiles", std::move(profiles)).set("stages", std::move(stages));
    JsonValue assumptions = JsonValue::array();
    for (const auto& [code, about, message] : workload_.assumptions) {
      JsonValue each = JsonValue::object({{"code", code}});
      if (about) each.set("stage", to_stage(*about));
      assumptions.push(each.set("message", message));
    }
    return out.set_unless_empty("assumptions", std::move(assumptions));
  }

 private:
  Stage& stage() { return workload_.stages[stage_]; }

  [[nodiscard]] int number_of(StageIndex index) const {
    return workload_.stages[index].id.value_or(static_cast<int>(index));
  }
  /// Spark's id serves in place of a label.
  [[nodiscard]] bool goes_by_id(StageIndex index) const {
    return is_label(stages_[index]) && workload_.stages[index].id && number_uses_.at(number_of(index)) == 1;
  }
  [[nodiscard]] JsonValue to_stage(StageIndex index) const {
    return goes_by_id(index) ? JsonValue{number_of(index)} : JsonValue{stages_[index]};
  }

  JsonValue write_stage() {
    JsonValue out = JsonValue::object({{"name", stage().name}});
    Form form{out};
    form.field("id", stage(), &Stage::id);
    if (is_label(stages_[stage_]) && !goes_by_id(stage_)) out.set("label", stages_[stage_]);
    describe(form, stage());
    out.set_unless_empty("after", json_array(stage().after, [&](StageIndex earlier) { return to_stage(earlier); }));
    out.set_unless_empty("conf", encode(stage().conf, {}));

    if (branch_depth(stage().operators) <= kDeepestBranch) {
      out.merge(write_chain(stage().operators.size() - 1));
    } else {
      out.set("operators", write_flat());
    }
    out.set_unless_empty("write", write_destination());
    return out;
  }

  /// The line of first inputs down from `top` is the chain, and any other input is a branch of its own.
  JsonValue write_chain(OperatorIndex top) {
    std::vector<Operator>& operators = stage().operators;
    std::vector<OperatorIndex> chain;
    for (; !operators[top].inputs.empty(); top = operators[top].inputs.front()) chain.push_back(top);
    std::ranges::reverse(chain);

    JsonValue out = JsonValue::object({{"read", write_read(operators[top])}});
    const auto step = [&](OperatorIndex index) {
      JsonValue branches = json_array(std::span{operators[index].inputs}.subspan(1),
                                      [&](OperatorIndex input) { return write_chain(input); });
      return write_operator(operators[index]).set_unless_empty("inputs", std::move(branches));
    };
    out.set_unless_empty("operators", json_array(chain, step));
    return out;
  }

  /// In post-order, an only input comes just before its reader. All others have ids.
  JsonValue write_flat() {
    std::vector<Operator>& operators = stage().operators;
    const auto id = [](OperatorIndex index) { return JsonValue{fmt::format("op{}", index)}; };
    JsonValue steps = JsonValue::array();
    for (OperatorIndex index = 0; index < operators.size(); ++index) {
      JsonValue step = write_operator(operators[index]);
      if (index + 1 < operators.size() && operators[index + 1].inputs.size() != 1) step.set("id", id(index));
      if (operators[index].inputs.size() > 1) step.set("inputs", json_array(operators[index].inputs, id));
      steps.push(std::move(step));
    }
    return steps;
  }

  JsonValue write_operator(Operator& op) {
    JsonValue out = JsonValue::object({{"op", traits_of(op).name}});
    if (op.inputs.empty()) return out.merge(write_read(op));
    if (const auto* const join = std::get_if<BroadcastJoin>(&op.kind))
      out.set("broadcast", write_joined_broadcast(join->broadcast));
    if (const auto* const store = std::get_if<CacheStore>(&op.kind)) {
      Cache& cache = workload_.caches[store->cache];
      out.merge(write_dataset(cache, caches_[store->cache]));
      if (cache.unpersist_after) out.set("unpersist_after", to_stage(*cache.unpersist_after));
    }
    Form form{out};
    describe_kind(form, op.kind);
    const auto is_sort = [&](OperatorIndex input) { return is_any_of<Sort>(stage().operators[input]); };
    if (is_any_of<SortMergeJoin, Window>(op) && !std::ranges::all_of(op.inputs, is_sort)) out.set("sorted", true);
    describe(form, op);
    return out;
  }

  JsonValue write_read(Operator& op) {
    JsonValue out = JsonValue::object();
    if (auto* const files = std::get_if<FileRead>(&op.kind)) {
      out.set("files", encode(*files, {}));
      describe_in(out, files->volume);
    } else if (auto* const partitions = std::get_if<PartitionRead>(&op.kind)) {
      out.set("partitions", encode(*partitions, {}));
      describe_in(out, partitions->volume);
    } else if (const auto* const read = std::get_if<ShuffleRead>(&op.kind)) {
      Shuffle& shuffle = workload_.shuffles[read->shuffle];
      if (shuffle.producer) {
        out.set("stages", JsonValue::array({to_stage(*shuffle.producer)}));
      } else if (shuffles_declared_.insert(read->shuffle).second) {
        describe_in(out.set("shuffle", write_dataset(shuffle, shuffles_[read->shuffle])), shuffle.volume);
      } else {
        out.set("shuffle", shuffles_[read->shuffle]);
      }
      if (read->by_map) out.set("by_map", true);
    } else {
      out.set("cache", caches_[std::get<CacheRead>(op.kind).cache]);
    }
    out.set_unless_empty("output", encode(op, {}));
    return out;
  }

  JsonValue write_joined_broadcast(DatasetIndex index) {
    Broadcast& broadcast = workload_.broadcasts[index];
    if (broadcast.producer || !broadcasts_declared_.insert(index).second) return broadcasts_[index];
    JsonValue out = write_dataset(broadcast, broadcasts_[index]);
    describe_in(out, broadcast.volume);
    return out;
  }

  JsonValue write_dataset(auto& dataset, const std::string& reference = "") {
    JsonValue out = is_label(reference) ? JsonValue::object({{"label", reference}}) : JsonValue::object();
    if (dataset.name != usual_dataset_name(stage())) out.set("name", dataset.name);
    describe_in(out, dataset);
    return out;
  }

  JsonValue write_destination() {
    JsonValue out = JsonValue::object();
    const Write& write = stage().write;
    if (const auto* const shuffled = std::get_if<ShuffleWrite>(&write)) {
      Shuffle& shuffle = workload_.shuffles[shuffled->shuffle];
      JsonValue fields = write_dataset(shuffle);
      // Without `keys` the reader would take those of a partial aggregation.
      if (shuffle.keys == Keys{} &&
          std::ranges::any_of(stage().operators, [](const auto& op) { return grouping_of(op); }))
        fields.set("keys", JsonValue::object());
      out.set("shuffle", std::move(fields));
    } else if (const auto* const broadcast = std::get_if<BroadcastWrite>(&write)) {
      out.set("broadcast",
              write_dataset(workload_.broadcasts[broadcast->broadcast], broadcasts_[broadcast->broadcast]));
    } else if (const auto* const collect = std::get_if<CollectWrite>(&write)) {
      out.set("collect", encode(*collect, {}));
    } else if (const auto* const files = std::get_if<FileWrite>(&write)) {
      out.set("files", encode(*files, {}));
    }
    return out;
  }

  Workload workload_;
  std::vector<std::string> stages_ = references_to(workload_.stages);
  std::vector<std::string> shuffles_ = references_to(workload_.shuffles);
  std::vector<std::string> broadcasts_ = references_to(workload_.broadcasts);
  std::vector<std::string> caches_ = references_to(workload_.caches);
  std::set<DatasetIndex> shuffles_declared_;
  std::set<DatasetIndex> broadcasts_declared_;
  std::map<int, int> number_uses_;
  StageIndex stage_ = 0;
};

}  // namespace

JsonValue write_workload(const Workload& workload) { return WorkloadWriter{workload}.write(); }

}  // namespace spillway::scenario
