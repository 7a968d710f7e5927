#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/config/bytes.h"
#include "model/config/shape.h"

namespace spillway {

/// The most executors that a shape may ask for. Dynamic allocation with no limit asks for this many.
inline constexpr int kMaxExecutors = 100'000;

/// What a process takes of a node.
struct Booking {
  std::string_view name;  ///< empty where the process takes nothing
  Bytes memory;
  double cores = 0;
};

/// What a shape's settings give one executor, the driver and the cluster.
struct Layout {
  Collector collector = Collector::g1;
  Bytes heap;            ///< -Xmx; in local mode the driver's
  Bytes usable_heap;     ///< Runtime.maxMemory()
  Bytes reserved;        ///< 300 MiB
  Bytes unified;         ///< the on-heap pool
  Bytes storage_region;  ///< the part of it that execution may not evict
  Bytes user;            ///< usable heap less the reserve and the pool
  Bytes off_heap;        ///< the off-heap pool; 0 unless it is enabled
  Bytes off_heap_storage_region;
  Bytes page;
  Bytes task_min;  ///< 1/2N of the pool that holds pages, with every slot busy and nothing cached
  Bytes task_max;  ///< 1/N of it
  bool compressed_pointers = true;
  Bytes initial_heap;      ///< -Xms; 0 where the JVM chooses
  bool pre_touch = false;  ///< that much is resident from the start

  Bytes overhead;
  Bytes pyspark;                             ///< the part of the container asked for Python workers
  std::optional<Bytes> python_worker_limit;  ///< the address-space cap of each worker
  Bytes container;                           ///< the request
  Bytes granted;                             ///< the limit after the manager's rounding
  bool container_enforced = true;            ///< false on standalone and local, which never kill
  bool container_polled = false;             ///< YARN only samples its memory, and can be told not to
  bool files_in_container = false;           ///< local folders are a tmpfs, which the pod is charged for
  std::string_view worker_type;              ///< Glue's, such as G.2X
  std::optional<Bytes> worker_disk;          ///< local disk that comes with a platform's worker

  Bytes driver_heap;
  Bytes driver_usable_heap;
  Bytes driver_container;
  Bytes driver_granted;
  double driver_cores = 1;
  bool driver_container_enforced = true;  ///< false also in client mode

  Booking executor_booking;
  Booking driver_booking;        ///< the driver in cluster mode, YARN's application master in client mode
  bool packs_by_memory = false;  ///< the manager does not count the cores that are booked

  int cores = 1;
  int slots = 1;
  std::optional<int> executors_per_node;  ///< on an empty node; absent when the node is unknown
  int executors_displaced = 0;            ///< from the node that also holds the driver or application master
  /// Under dynamic allocation, the most that may be asked for.
  int executors_requested = 1;
  int executors_granted = 1;  ///< those that the nodes hold beside the driver or application master

  /// Why Spark or the manager would refuse this shape, as one sentence with the figures.
  std::optional<std::string> cannot_start;
};

/// `profile` holds a resource profile's settings; the shape's overrides beat it.
/// Throws InputError for a value that Spark could not parse.
Layout compute_layout(const Shape& shape, const Settings& profile = {});

}  // namespace spillway
