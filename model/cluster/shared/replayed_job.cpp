#include "model/cluster/shared/replayed_job.h"

#include "model/config/containers.h"

namespace spillway {

ContainerDemand demand_of(const JobPlan& plan, const Shape& shape) {
  const Cluster& cluster = plan.cluster;
  // The threads of a local application may outnumber the machine's cores.
  const auto resources = [&](const Booking& booking) {
    return Resources::of(std::min(booking.cores, cluster.node.cores.value_or(booking.cores)), booking.memory);
  };
  const SettingReader settings{effective_settings(shape), cluster.spark};
  const Bookings own = bookings_of(settings, cluster, plan.layout());
  ContainerDemand demand{.executors = std::vector(plan.profiles.size(), resources(own.executor)),
                         .by_memory_alone = own.by_memory_alone,
                         .takes_every_worker = cluster.manager == Manager::standalone && !cluster.platform &&
                                               !settings.text("spark.cores.max") &&
                                               !plan.conf().scheduling.dynamic.enabled};
  if (!own.driver.name.empty()) demand.driver = resources(own.driver);
  for (StageIndex stage = 0; stage < plan.profile_of.size(); ++stage) {
    const std::size_t profile = plan.profile_of[stage];
    if (profile == 0) continue;
    const Settings& changed = plan.workload->profiles.at(plan.workload->stages[stage].profile);
    const SettingReader of_profile{effective_settings(shape, changed), cluster.spark};
    demand.executors[profile] = resources(bookings_of(of_profile, cluster, plan.profiles[profile].layout).executor);
  }
  return demand;
}

}  // namespace spillway
