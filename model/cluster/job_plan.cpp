#include "model/cluster/job_plan.h"

#include <algorithm>

#include "model/config/effective_cluster.h"

namespace spillway {
namespace {

/// The bytes of shuffle files behind each byte that the stage reads into memory.
double shuffled_share(const StageProgram& program, const std::vector<Flow>& flows) {
  double in_files = 0;
  double in_memory = 0;
  for (OperatorIndex op = 0; op < flows.size(); ++op) {
    if (program.operators[op].inputs.empty()) in_memory += flows[op].bytes();
    const double compression = program.conf->consumers.shuffle_compress ? program.operators[op].compression : 1;
    if (program.as<ShuffleRead>(op) != nullptr) in_files += flows[op].bytes() * compression;
  }
  return in_memory > 0 ? in_files / in_memory : 0;
}

}  // namespace

JobPlan::JobPlan(const Workload& job, const Shape& shape, double data_scale)
    : workload{&job},
      cluster{effective_cluster(shape)},
      nodes{cluster.nodes},
      scale{data_scale},
      graph{job},
      flows{nominal_flows(job, scale)} {
  confs.emplace(Settings{}, resolve_conf(shape));
  profiles.push_back({compute_layout(shape), conf().scheduling});
  std::map<std::string, std::size_t> profile_index{{"", 0}};
  const auto unscaled = scale == 1 ? flows : nominal_flows(job);

  if (!nodes && !layout().executors_per_node && on_logged_machine(job, cluster)) nodes = 1;
  Cluster placed = cluster;
  placed.nodes = nodes;

  programs.reserve(job.stages.size());
  for (StageIndex index = 0; index < job.stages.size(); ++index) {
    const Stage& stage = job.stages[index];
    for (const Flow& flow : flows[index]) Bytes::checked(std::max(flow.rows, flow.bytes()));
    if (!confs.contains(stage.conf)) confs.emplace(stage.conf, resolve_conf(shape, stage.conf));
    if (profile_index.try_emplace(stage.profile, profiles.size()).second) {
      const Settings& settings = job.profiles.at(stage.profile);
      profiles.push_back({compute_layout(shape, settings), resolve_conf(shape, settings).scheduling});
    }
    programs.emplace_back(job, index, confs.at(stage.conf), unscaled[index]);
    profile_of.push_back(profile_index.at(stage.profile));
    demands.emplace_back(stage.time, placed, layout_of(index), shuffled_share(programs.back(), flows[index]));
  }
  for (DatasetIndex cache = 0; cache < job.caches.size(); ++cache) {
    programs[job.caches[cache].producer].caches_filled.push_back(cache);
    if (const auto stage = job.caches[cache].unpersist_after) programs[*stage].unpersists.push_back(cache);
  }
}

}  // namespace spillway
