#include <fmt/format.h>

#include <algorithm>

#include "tools/planning/capacity/capacity.h"

namespace spillway::planning {
namespace {

using results::JobTiming;
using results::NodeAnswer;
using results::SizedNight;

/// Stands for a cluster that grows until nobody waits for room.
constexpr int kAmpleNodes = 0;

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
  if (timing.finish && job.deadline) timing.late_seconds = std::max(timing.finish->high - *job.deadline, 0.0);
  for (const NightOutcome& trial : trials) {
    const SubmissionOutcome& outcome = trial.submissions[row];
    if (outcome.finished && *outcome.finished <= job.deadline.value_or(HUGE_VAL)) ++timing.on_time;
    std::ranges::transform(timing.short_of, outcome.short_of, timing.short_of.begin(),
                           [&](double mean, double seconds) { return mean + (seconds / count); });
  }
  timing.on_time /= count;
  timing.waited_for = longest_wait(timing, job.start.has_value());
  return timing;
}

double last_deadline(const results::Capacity& result) {
  return std::ranges::max_element(result.jobs, {}, &results::ScheduledJob::deadline)->deadline.value_or(0);
}

/// Plays a night on clusters of several sizes, and keeps those that had all trials in `answer.sizes`.
struct NightSizer {
  std::span<const Submission> submissions;
  int most;  ///< nodes that can be had
  const results::Capacity& result;
  const SimulationOptions& options;
  const ReportProgress& progress;
  NodeAnswer& answer;

  [[nodiscard]] NightOutcome play_trial(int nodes, std::size_t trial, int trials, bool samples) const {
    SharedCluster cluster = result.cluster;
    cluster.node = answer.node;
    cluster.nodes = nodes == kAmpleNodes ? kMostNodes : nodes;
    if (nodes == kAmpleNodes && !cluster.autoscaler)
      cluster.autoscaler = Autoscaler{.start_seconds = 0, .idle_seconds = 0};
    const sim::Draws draws{options.seed, static_cast<int>(trial), trials};
    return simulate_night(submissions, cluster, {draws, trial, samples, options.checkpoint});
  }

  [[nodiscard]] SizedNight play(int nodes, int trials) const {
    progress(nodes == kAmpleNodes ? "Simulating ample nodes" : fmt::format("Simulating {} nodes", nodes));
    std::vector<NightOutcome> outcomes(static_cast<std::size_t>(trials));
    for_each_index(options, outcomes.size(),
                   [&](std::size_t trial) { outcomes[trial] = play_trial(nodes, trial, trials, false); });

    SizedNight night{.nodes = nodes};
    for (const results::ScheduledJob& job : result.jobs) {
      const JobTiming& timing = night.jobs.emplace_back(timing_of(night.jobs.size(), job, outcomes));
      night.late_seconds = std::max(night.late_seconds, timing.late_seconds);
      if (timing.finish) night.last_finish = std::max(night.last_finish, timing.finish->median);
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
    const double held = std::max({typical.end_seconds, last_deadline(result), result.from}) - result.from;
    night.node_hours = ((typical.last_nodes * held) + typical.added_node_seconds) / 3600;
    if (const auto price = answer.node.price_per_hour) night.cost = night.node_hours * *price;
    return night;
  }

  /// Stays valid until the next call.
  const SizedNight& night_on(int nodes) {
    const auto place = std::ranges::lower_bound(answer.sizes, nodes, {}, &SizedNight::nodes);
    if (place != answer.sizes.end() && place->nodes == nodes) return *place;
    return *answer.sizes.insert(place, play(nodes, options.trials));
  }

  [[nodiscard]] bool is_enough(const SizedNight& night) const {
    for (std::size_t row = 0; row < night.jobs.size(); ++row) {
      if (night.jobs[row].is_late() && !answer.jobs[row].never_on_time) return false;
    }
    return !night.deadlocks();
  }

  /// One trial finds the neighbourhood cheaply. Beyond twice the `peak`, more nodes only raise a queue's limits.
  int fewest_nodes(int peak) {
    const auto may_gain = [&](const SizedNight& night) {
      const auto by_queue = [](auto& job) { return job.short_of[static_cast<std::size_t>(Shortage::queue)] > 0; };
      const bool may_help = night.nodes < 2 * peak || std::ranges::any_of(night.jobs, by_queue);
      return night.nodes < most && !is_enough(night) && may_help;
    };
    int high = std::clamp(peak, 1, most);
    while (may_gain(play(high, 1))) high = std::min(2 * high, most);
    const int guess = least_that([&](int nodes) { return is_enough(play(nodes, 1)); }, 0, high);
    const auto suffices = [&](int nodes) { return is_enough(night_on(nodes)); };
    if (suffices(guess)) return least_that(suffices, guess, guess);
    while (may_gain(night_on(high))) high = std::min(2 * high, most);
    if (high == most && !suffices(high)) return most;
    // What is still late waits behind a job that takes every worker, however many there are.
    for (std::size_t row = 0; row < answer.jobs.size(); ++row)
      answer.jobs[row].never_on_time |= night_on(high).jobs[row].is_late();
    return least_that(suffices, guess + 1, high);
  }
};

}  // namespace

void size_night(std::span<const Submission> submissions, NodeAnswer answer, int most_nodes,
                const SimulationOptions& options, const ReportProgress& progress, results::Capacity& result) {
  NightSizer sizer{submissions, most_nodes, result, options, progress, answer};
  const SizedNight roomy = sizer.play(kAmpleNodes, options.trials);
  for (std::size_t row = 0; row < result.jobs.size(); ++row) {
    results::ScheduledJob& job = result.jobs[row];
    answer.jobs[row].never_on_time = roomy.jobs[row].is_late();
    const auto& finish = roomy.jobs[row].finish;
    if (finish) answer.jobs[row].earliest_finish = finish->high;
    if (finish && result.allowed_slowdown && !job.deadline)
      job.deadline = job.due + ((finish->high - job.due) * (1 + *result.allowed_slowdown));
  }
  const int nodes = result.given_nodes ? *result.given_nodes : sizer.fewest_nodes(roomy.peak_nodes);
  answer.night = sizer.night_on(nodes);
  // With nodes to spare, tasks share fewer disks than on that densely packed cluster.
  for (std::size_t row = 0; row < result.jobs.size(); ++row)
    answer.jobs[row].never_on_time &= answer.night.jobs[row].is_late();
  answer.enough = sizer.is_enough(answer.night);

  const auto rank = [](const NodeAnswer& each) {
    return std::pair{std::ranges::count_if(each.night.jobs, &JobTiming::is_late), each.night.cost};
  };
  const auto place = std::ranges::upper_bound(result.answers, rank(answer), {}, rank);
  if (place == result.answers.begin()) {
    // The report draws the best answer's typical trial, and sizes on either side of it.
    for (const int other : {nodes / 2, nodes * 3 / 4, nodes + std::max(nodes / 4, 1)}) {
      if (other > 0 && other <= most_nodes) sizer.night_on(other);
    }
    result.samples = sizer.play_trial(nodes, answer.night.typical_trial, options.trials, true).samples;
    result.to = std::max(last_deadline(result), answer.night.last_finish);
    for (std::size_t row = 0; row < result.jobs.size(); ++row) {
      result.jobs[row].timing = answer.night.jobs[row];
      result.jobs[row].condition = answer.jobs[row];
      result.to = std::max(result.to, result.jobs[row].due + 1);
    }
  }
  result.answers.insert(place, std::move(answer));
}

}  // namespace spillway::planning
