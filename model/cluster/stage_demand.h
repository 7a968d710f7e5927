#pragma once

#include "model/cluster/shared_node.h"
#include "model/config/layout.h"
#include "model/workload/workload.h"

namespace spillway {

/// Bytes a second for each of a node's cores, where neither the node nor a log gives a speed. Assumed, not measured.
inline constexpr Bytes kDefaultSpeedPerCore = 100_MiB;

/// Whether the shape runs on the machine whose cores some logged tasks queued for, or on one like it.
bool on_logged_machine(const Workload& workload, const Cluster& cluster);

/// Tasks that seem to have queued for cores are quicker on fewer slots. If they waited for something else they are not,
/// and take this many times as long as predicted.
double slowdown_if_not_queued(const TaskTime& time, const Cluster& cluster, const Layout& layout);

/// What the tasks of one stage ask of a node, under one shape.
class StageDemand {
 public:
  /// `shuffled_share` is the bytes of shuffle files behind each byte that the stage reads into memory.
  StageDemand(const std::optional<TaskTime>& time, const Cluster& cluster, const Layout& layout, double shuffled_share);

  /// Of a task that took `seconds` without waiting for the node.
  [[nodiscard]] NodeWork work_of(double seconds, double bytes_read, Bytes shuffle_written, Bytes disk_spilled) const;

  double pace = 1;            ///< the time of a task that has the node to itself, over the time that the stage states
  double share_of_cores = 0;  ///< of its node, that such a task keeps busy

 private:
  /// A disk or a network, in seconds of the whole node for a byte.
  struct Channel {
    double stated = 0;    ///< by the node's speed; 0 without one
    double inferred = 0;  ///< by the log's or the default speed
  };

  double cores_;
  double shuffled_share_;
  double remote_share_ = 0;
  bool timed_;
  Channel disk_;
  Channel network_;
};

}  // namespace spillway
