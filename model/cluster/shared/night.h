#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/shape.h"
#include "sim/random.h"

// Many applications on one cluster.
namespace spillway {

struct ReplayedJob;

struct Resources {
  std::int64_t millicores = 0;
  Bytes memory;

  static Resources of(double cores, Bytes bytes) { return {std::llround(cores * 1000), bytes}; }
  Resources& operator+=(Resources other) { return *this = {millicores + other.millicores, memory + other.memory}; }
  Resources& operator-=(Resources other) { return *this = {millicores - other.millicores, memory - other.memory}; }
};

/// A queue of YARN's CapacityScheduler, in shares of the cluster.
struct Queue {
  std::string name;
  double capacity = 1;  ///< guaranteed
  double maximum = 1;   ///< with what it borrows
};

struct Autoscaler {
  int min_nodes = 0;
  double start_seconds = 120;  ///< from ordering a node, and paying for it, to its first container
  double idle_seconds = 600;   ///< for which an empty node stays
};

struct SharedCluster {
  Manager manager = Manager::yarn;
  Node node;
  int nodes = 1;  ///< with an autoscaler, the most
  std::optional<Autoscaler> autoscaler;
  std::vector<Queue> queues{Queue{}};
  double master_share = 0.1;  ///< of a queue, for application masters: YARN's maximum-am-resource-percent
};

/// One run of a job.
struct Submission {
  const ReplayedJob* job = nullptr;
  double start_seconds = 0;        ///< the earliest
  std::vector<std::size_t> after;  ///< submissions that must finish first; they form no cycle
  std::size_t queue = 0;
  double time_spread = 0;  ///< sigma of a lognormal factor on all its tasks, by which runs differ
};

/// From the end of one job to the start of the next one's application, while its driver's JVM starts. Recorded nights
/// show 4 s on an idle machine.
inline constexpr double kDriverLaunchSeconds = 4;

/// What an application can wait for. A queue also stands for its limit on application masters.
enum class Shortage : std::uint8_t { cores, memory, queue, new_node, job };
inline constexpr std::array<std::string_view, 5> kShortageNames{"cores", "memory", "queue", "new_node", "job"};
constexpr std::string_view name_of(Shortage cause) { return kShortageNames.at(static_cast<std::size_t>(cause)); }
using ShortageSeconds = std::array<double, kShortageNames.size()>;

struct SubmissionOutcome {
  std::optional<double> submitted;
  std::optional<double> first_executor;  ///< when its container was granted
  std::optional<double> finished;        ///< absent: it or a job that it follows dies, or waits for ever
  ShortageSeconds short_of{};            ///< the time for which it had less than it asked for, by cause
};

/// The cluster from `seconds` until the next sample.
struct ClusterSample {
  double seconds = 0;
  int nodes = 0;
  Resources used;
  bool stranded = false;  ///< a container waits that fits on no node, so what is free is of no use
};

struct NightOutcome {
  std::vector<SubmissionOutcome> submissions;
  double end_seconds = 0;  ///< when the last one finished
  bool deadlock = false;   ///< some wait for ever
  int peak_nodes = 0;
  int last_nodes = 0;             ///< those that are never given back
  double added_node_seconds = 0;  ///< what the autoscaler has held beyond those
  std::vector<ClusterSample> samples;
};

struct NightOptions {
  sim::Draws draws;
  std::size_t trial = 0;  ///< chooses among each job's replays
  bool samples = false;
  std::function<void()> checkpoint;  ///< called often; cancels by throwing
};

/// Plays one trial of all the submissions. Pure, like `simulate`.
NightOutcome simulate_night(std::span<const Submission> submissions, const SharedCluster& cluster,
                            const NightOptions& options = {});

}  // namespace spillway
