#include <algorithm>
#include <map>

#include "model/config/settings_catalog.h"
#include "tools/inference/attribute/stage_reader.h"

namespace spillway::inference {
namespace {

Settings set_in_code(const ObservedRun& run, const Shape& shape, const eventlog::ObservedStage& stage) {
  Settings settings;
  if (const auto* query = find_in(run.executions, stage.execution.value_or(-1))) settings = query->modified;
  if (const auto* job = find_in(run.jobs, stage.job.value_or(-1))) settings.merge(Settings{job->properties});
  settings = model_settings(settings);
  std::erase_if(settings, [&](const auto& entry) {
    const auto* same = find_in(shape.conf, entry.first);
    return !entry.first.starts_with("spark.sql.") || (same != nullptr && *same == entry.second);
  });
  return settings;
}

std::int64_t executors_at(const ObservedRun& run, eventlog::Millis time) {
  return std::ranges::count_if(run.executors, [&](const eventlog::ObservedExecutor& executor) {
    return executor.id != "driver" && executor.added <= time && (!executor.removed || executor.removed > time);
  });
}

/// The stages that ran, with their settings and no operators yet.
std::vector<ObservedStage> list_stages(const ObservedRun& run, const Shape& shape, const Layout& layout) {
  std::vector<ObservedStage> stages;
  std::map<Settings, std::shared_ptr<const SparkConf>> confs;
  for (const auto& [id, logged] : run.stages) {
    if (logged.tasks.empty() && (!logged.submitted || logged.completed)) continue;
    ObservedStage& stage = stages.emplace_back(ObservedStage{LoggedStage{logged}, set_in_code(run, shape, logged)});
    auto& conf = confs[stage.set_in_code];
    if (!conf) conf = std::make_shared<const SparkConf>(resolve_conf(shape, stage.set_in_code));
    stage.conf = conf;
    const auto executors = conf->scheduling.dynamic.enabled ? executors_at(run, stage.start) : layout.executors_granted;
    stage.total_cores = std::max<std::int64_t>(executors, 1) * layout.cores;
  }
  std::ranges::stable_sort(stages, {}, &LoggedStage::start);
  return stages;
}

/// A job lists a stage anew, and skips it, when an earlier job has written its shuffle.
void link_parents(Observations& observed) {
  std::map<int, StageIndex> by_id;
  std::map<int, StageIndex> by_last_rdd;
  for (StageIndex index = 0; index < observed.stages.size(); ++index) {
    ObservedStage& stage = observed.stages[index];
    for (const int id : stage.log->parents) {
      const auto* listed = find_in(observed.run->stages, id);
      const ObservedRdd* rdd = listed != nullptr ? last_rdd_of(*listed) : nullptr;
      const StageIndex* parent = by_id.contains(id) || !rdd ? find_in(by_id, id) : find_in(by_last_rdd, rdd->id);
      if (parent != nullptr) stage.parents.push_back(*parent);
    }
    by_id[stage.log->id] = index;
    if (stage.last_rdd != nullptr && stage.log->writes_shuffle) by_last_rdd.try_emplace(stage.last_rdd->id, index);
  }
}

/// Block updates, where they were logged, give a cache's size exactly. Otherwise a task that reads nothing but a
/// cached block reports the block's size as its input.
void size_caches(Observations& observed) {
  std::map<int, double> block_bytes;
  for (const eventlog::ObservedBlock& block : observed.run->blocks)
    block_bytes[block.rdd] += (block.memory > 0_B ? block.memory : block.disk).real();
  for (ObservedCache& cache : observed.caches) {
    if (const double bytes = block_bytes[cache.rdd->id]; bytes > 0) cache.stored_bytes = bytes;
  }
  const auto is_input = [](const ObservedOperator& op) { return op.inputs.empty() && !op.as<ShuffleRead>(); };
  for (const Site site : observed.sites) {
    const ObservedStage& stage = observed.stages[site.stage];
    const ObservedOperator& read = observed.at(site);
    if (!read.as<CacheRead>() || std::ranges::count_if(stage.operators, is_input) != 1) continue;
    ObservedCache& cache = observed.caches[read.as<CacheRead>()->cache];
    const double blocks = tasks_with(*read.tasks, &TaskMetrics::input_bytes);
    if (cache.stored_bytes || blocks == 0) continue;
    // Tasks that had to compute their block again report none, and so do those with an empty one.
    const double all_blocks = cache.rdd->use_disk ? stage.completion() : number(read.tasks->size()) / blocks;
    cache.stored_bytes = stage.total(&TaskMetrics::input_bytes) * all_blocks;
  }
}

}  // namespace

Observations attribute(const ObservedRun& run, const Shape& shape) {
  Observations observed{&run, shape, compute_layout(shape)};
  observed.stages = list_stages(run, shape, observed.layout);
  link_parents(observed);
  StageReader reader{observed};
  for (const ObservedStage& stage : observed.stages) {
    for (const ObservedRdd& rdd : stage.log->rdds) {
      for (const int parent : is_shuffled(rdd) ? rdd.parents : std::vector<int>{})
        reader.shuffled_rdds.try_emplace(parent, &rdd);
    }
  }
  const std::vector<std::optional<Fragment>> fragments = find_fragments(observed);
  auto unpersist = run.unpersists.begin();
  for (StageIndex index = 0; index < observed.stages.size(); ++index) {
    reader.read(index, fragments[index]);
    const bool last = index + 1 == observed.stages.size();
    for (; unpersist != run.unpersists.end(); ++unpersist) {
      if (!last && unpersist->after >= observed.stages[index + 1].start) break;
      if (const auto cache = reader.caches.extract(unpersist->rdd))
        observed.caches[cache.mapped()].unpersist_after = index;
    }
  }
  for (const Site site : observed.sites) observe_row_sizes(observed, site);
  size_caches(observed);
  return observed;
}

}  // namespace spillway::inference
