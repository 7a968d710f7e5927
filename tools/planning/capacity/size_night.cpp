#include "tools/planning/capacity/size_night.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "tools/planning/evaluate.h"

namespace spillway::planning {
namespace {

using results::JobTiming;
using results::NodeAnswer;
using results::SizedNight;

constexpr double kForEver = std::numeric_limits<double>::infinity();

/// A job that has no start of its own loses no time to those that it follows, so any wait for the cluster comes first.
std::optional<Shortage> longest_wait(const JobTiming& timing, bool has_own_start) {
  constexpr double kLeastShareOfRun = 0.02;
  if (!timing.start) return Shortage::job;
  ShortageSeconds waits = timing.short_of;
  double& for_jobs = waits[static_cast<std::size_t>(Shortage::job)];
  const bool followed = for_jobs > 0;
  if (!has_own_start) for_jobs = 0;
  const auto longest = std::ranges::max_element(waits);
  const double least = timing.finish ? kLeastShareOfRun * (timing.finish->median - *timing.start) : 0;
  if (*longest > least) return static_cast<Shortage>(longest - waits.begin());
  return results::only_if(followed, Shortage::job);
}

JobTiming timing_of(std::size_t row, const results::ScheduledJob& job, std::span<const NightOutcome> trials) {
  const std::optional<double> deadline = job.deadline;
  const auto count = static_cast<double>(trials.size());
  const auto ranged = [&](std::optional<double> SubmissionOutcome::* moment) -> std::optional<Ranged<double>> {
    std::vector<double> values;
    for (const NightOutcome& trial : trials) {
      if (const auto value = trial.submissions[row].*moment) values.push_back(*value);
    }
    // The trials that do not get so far count as the latest.
    if (values.size() <= trials.size() / 2) return std::nullopt;
    std::ranges::sort(values);
    const std::size_t tail = trials.size() / 20;
    return Ranged<double>{values[trials.size() / 2], values[tail],
                          values[std::min(trials.size() - tail, values.size()) - 1]};
  };
  JobTiming timing{.finish = ranged(&SubmissionOutcome::finished)};
  if (const auto start = ranged(&SubmissionOutcome::submitted)) timing.start = start->median;
  if (const auto granted = ranged(&SubmissionOutcome::first_executor)) timing.first_executor = granted->median;
  if (timing.finish && deadline) timing.late_seconds = std::max(timing.finish->high - *deadline, 0.0);
  for (const NightOutcome& trial : trials) {
    const SubmissionOutcome& outcome = trial.submissions[row];
    if (outcome.finished && *outcome.finished <= deadline.value_or(kForEver)) ++timing.on_time;
    std::ranges::transform(timing.short_of, outcome.short_of, timing.short_of.begin(),
                           [&](double mean, double seconds) { return mean + (seconds / count); });
  }
  timing.on_time /= count;
  timing.waited_for = longest_wait(timing, job.row.start.has_value());
  return timing;
}

bool is_enough(const SizedNight& night, const NodeAnswer& answer) {
  for (std::size_t row = 0; row < night.jobs.size(); ++row) {
    if (night.jobs[row].is_late() && !answer.jobs[row].never_on_time) return false;
  }
  return night.deadlock <= 1 - results::kWantedOnTime;
}

/// The least count up to `high` that `suffices`, given that `high` does. It moves from `guess` in steps that double,
/// and then halves what is left, so it has always asked about the count below its answer.
template <typename Suffices>
int least_that(const Suffices& suffices, int guess, int high) {
  int low = 0;
  for (int step = 1, next = std::min(guess, high - 1); high - low > 1; step = std::min(2 * step, kMostNodes)) {
    if (next <= low || next >= high) next = (low + high) / 2;
    if (suffices(next)) {
      high = std::exchange(next, next - step);
    } else {
      low = std::exchange(next, next + step);
    }
  }
  return high;
}

}  // namespace

NightSizer::NightSizer(std::span<const results::ScheduledJob> jobs, std::span<const Submission> submissions,
                       SharedCluster cluster, const SimulationOptions& options, const ReportProgress& progress)
    : jobs_{jobs}, submissions_{submissions}, cluster_{std::move(cluster)}, options_{options}, progress_{progress} {}

SharedCluster NightSizer::of_size(int nodes) const {
  SharedCluster cluster = cluster_;
  cluster.nodes = nodes;
  return cluster;
}

NightOutcome NightSizer::play_trial(const SharedCluster& cluster, std::size_t trial, int trials, bool samples) const {
  return simulate_night(
      submissions_, cluster,
      {sim::Draws{options_.seed, static_cast<int>(trial), trials}, trial, samples, options_.checkpoint});
}

SizedNight NightSizer::play(const SharedCluster& cluster, int trials) const {
  progress_(cluster.nodes < kMostNodes ? fmt::format("Simulating {} nodes", cluster.nodes) : "Simulating ample nodes");
  std::vector<NightOutcome> outcomes(static_cast<std::size_t>(trials));
  for_each_index(options_, outcomes.size(),
                 [&](std::size_t trial) { outcomes[trial] = play_trial(cluster, trial, trials, false); });

  SizedNight night{.nodes = cluster.nodes};
  double first_start = kForEver;
  double last_deadline = 0;
  for (std::size_t row = 0; row < jobs_.size(); ++row) {
    night.jobs.push_back(timing_of(row, jobs_[row], outcomes));
    first_start = std::min(first_start, jobs_[row].due);
    last_deadline = std::max(last_deadline, jobs_[row].deadline.value_or(0));
  }
  std::vector<std::pair<double, std::size_t>> ends;
  for (const NightOutcome& outcome : outcomes) {
    ends.emplace_back(outcome.end_seconds, ends.size());
    night.peak_nodes = std::max(night.peak_nodes, outcome.peak_nodes);
    if (outcome.deadlock) ++night.deadlock;
  }
  night.deadlock /= trials;
  std::ranges::sort(ends);
  night.typical_trial = ends[ends.size() / 2].second;
  const NightOutcome& typical = outcomes[night.typical_trial];
  const double held = std::max({typical.end_seconds, last_deadline, first_start}) - first_start;
  night.node_hours = ((typical.last_nodes * held) + typical.added_node_seconds) / 3600;
  if (const auto price = cluster.node.price_per_hour) night.cost = night.node_hours * *price;
  return night;
}

SizedNight NightSizer::with_room() const {
  SharedCluster cluster = of_size(kMostNodes);
  if (!cluster.autoscaler) cluster.autoscaler = Autoscaler{.start_seconds = 0, .idle_seconds = 0};
  return play(cluster, options_.trials);
}

const SizedNight& NightSizer::night_on(int nodes, NodeAnswer& answer) const {
  const auto place = std::ranges::lower_bound(answer.sizes, nodes, {}, &SizedNight::nodes);
  if (place != answer.sizes.end() && place->nodes == nodes) return *place;
  return *answer.sizes.insert(place, play(of_size(nodes), options_.trials));
}

int NightSizer::fewest_nodes(NodeAnswer& answer, int peak, int most) const {
  // One trial finds the neighbourhood cheaply. Beyond twice the peak, more nodes only raise a queue's limits.
  const auto may_gain = [&](const SizedNight& night) {
    const auto by_queue = [](const JobTiming& job) {
      return job.short_of[static_cast<std::size_t>(Shortage::queue)] > 0;
    };
    return night.nodes < most && !is_enough(night, answer) &&
           (night.nodes < 2 * peak || std::ranges::any_of(night.jobs, by_queue));
  };
  int high = std::clamp(peak, 1, most);
  while (may_gain(play(of_size(high), 1))) high = std::min(2 * high, most);
  const int guess = least_that([&](int nodes) { return is_enough(play(of_size(nodes), 1), answer); }, 0, high);
  const auto suffices = [&](int nodes) { return is_enough(night_on(nodes, answer), answer); };
  if (suffices(guess)) return least_that(suffices, guess, guess);
  while (may_gain(night_on(high, answer))) high = std::min(2 * high, most);
  if (high == most && !suffices(high)) return most;
  // What is still late waits behind a job that takes every worker, however many there are.
  const SizedNight& ample = night_on(high, answer);
  for (std::size_t row = 0; row < jobs_.size(); ++row) answer.jobs[row].never_on_time |= ample.jobs[row].is_late();
  return least_that(suffices, guess + 1, high);
}

void NightSizer::answer(NodeAnswer& answer, std::optional<int> nodes, int most) const {
  const SizedNight roomy = with_room();
  for (std::size_t row = 0; row < jobs_.size(); ++row) {
    answer.jobs[row].never_on_time = roomy.jobs[row].is_late();
    if (const auto& finish = roomy.jobs[row].finish) answer.jobs[row].earliest_finish = finish->high;
  }
  answer.night = night_on(nodes ? *nodes : fewest_nodes(answer, roomy.peak_nodes, most), answer);
  // With nodes to spare, tasks share fewer disks than on that densely packed cluster.
  for (std::size_t row = 0; row < jobs_.size(); ++row)
    answer.jobs[row].never_on_time &= answer.night.jobs[row].is_late();
  answer.enough = is_enough(answer.night, answer);
}

std::vector<ClusterSample> NightSizer::look_around(NodeAnswer& answer, int most) const {
  const int nodes = answer.night.nodes;
  for (const int other : {nodes / 2, nodes * 3 / 4, nodes + std::max(nodes / 4, 1)}) {
    if (other > 0 && other <= most) night_on(other, answer);
  }
  return play_trial(of_size(nodes), answer.night.typical_trial, options_.trials, true).samples;
}

}  // namespace spillway::planning
