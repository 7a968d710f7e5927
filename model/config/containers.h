#pragma once

#include <string>

#include "model/config/layout.h"
#include "model/config/setting_reader.h"
#include "model/config/shape.h"

// The cluster manager's part of a Layout. `cluster` is the effective one.

namespace spillway {

/// Sets the overheads, requests and grants from the heaps and the off-heap pool.
void size_containers(const SettingReader& settings, const Cluster& cluster, Layout& layout);

/// Sets the executor counts from the containers and cores.
void pack_executors(const SettingReader& settings, const Cluster& cluster, Layout& layout);

/// What a process takes of a node.
struct Booking {
  std::string_view name;  ///< empty where the process takes nothing
  Bytes memory;
  double cores = 0;
};

/// What an application asks of the cluster manager.
struct Bookings {
  Booking executor;
  Booking driver;                ///< or YARN's application master
  bool by_memory_alone = false;  ///< the manager does not count the cores
};

Bookings bookings_of(const SettingReader& settings, const Cluster& cluster, Layout layout);

/// Records why the shape cannot start, unless an earlier check has.
void refuse_start(Layout& layout, std::string reason);

/// A size as cluster managers report it, such as "9011 MiB".
std::string in_mib(Bytes size);

}  // namespace spillway
