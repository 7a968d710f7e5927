#include "model/cluster/shared/replayed_job.h"

#include "model/config/spark_conf.h"

namespace spillway {

ContainerDemand demand_of(const JobPlan& plan) {
  const Cluster& cluster = plan.cluster;
  // The threads of a local application may outnumber the machine's cores.
  const auto resources = [&](const Booking& booking) {
    return Resources::of(std::min(booking.cores, cluster.node.cores.value_or(booking.cores)), booking.memory);
  };
  ContainerDemand demand{.executors = std::vector(plan.profiles.size(), resources(plan.layout().executor_booking)),
                         .by_memory_alone = plan.layout().packs_by_memory,
                         .takes_every_worker = cluster.manager == Manager::standalone && !cluster.platform &&
                                               !plan.conf().settings.text("spark.cores.max") &&
                                               !plan.conf().scheduling.dynamic.enabled};
  if (!plan.layout().driver_booking.name.empty()) demand.driver = resources(plan.layout().driver_booking);
  for (std::size_t profile = 1; profile < plan.profiles.size(); ++profile)
    demand.executors[profile] = resources(plan.profiles[profile].layout.executor_booking);
  return demand;
}

}  // namespace spillway
