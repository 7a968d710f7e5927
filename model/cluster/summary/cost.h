#pragma once

#include <optional>

#include "model/cluster/prediction.h"
#include "model/config/layout.h"

namespace spillway {

/// A unit is one core, or this much memory. On EMR Serverless a core costs as much as 9.1 GB.
inline constexpr double kGibPerUnit = 9;

enum class Sold {
  nodes,      ///< machines, which executors of any size share
  workers,    ///< machines that the platform gives to one executor each, whose size it decides
  resources,  ///< cores and memory, with no machine to choose
};

/// How a platform charges.
struct Billing {
  Sold sold = Sold::nodes;
  bool control_node = false;  ///< a primary node or the driver's worker is paid for, and runs no executor
  double minimum_seconds = 0;
};
Billing billing_of(const Cluster& cluster);

double executor_units(const Layout& layout);
/// 0 in local mode, where the driver is the executor.
double driver_units(const Layout& layout, const Cluster& cluster);

/// The nodes that are paid for and run no executor: the platform's own, or that of a driver in client mode.
int nodes_beside_workers(const Cluster& cluster);

/// The whole nodes that so many executors and the driver take. Absent where the platform has no nodes, or a node's
/// size is unknown or holds no executor.
std::optional<int> nodes_held(const Layout& layout, const Cluster& cluster, int executors);

/// The most executors that the same nodes hold.
int executors_on_same_nodes(const Layout& layout, int executors);

/// What the layout's executors and the driver cost for an hour: money where nodes have a price, else units.
double hourly_cost(const Layout& layout, const Cluster& cluster);

/// The platform's bill for a run of `seconds` that held the hours in `used`.
Cost billed(Cost used, const Cluster& cluster, double seconds);

}  // namespace spillway
