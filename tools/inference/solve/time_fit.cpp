#include <Eigen/Cholesky>
#include <algorithm>
#include <bitset>
#include <cmath>
#include <utility>

#include "model/cluster/stage_demand.h"
#include "model/memory/measured.h"
#include "model/operators/constants.h"
#include "tools/inference/observed_shape.h"
#include "tools/inference/solve/solvers.h"

namespace spillway::inference {
namespace {

enum Term { kFixed, kRows, kBytes, kWarmUp, kSpill, kTerms };
using Terms = Eigen::Matrix<double, kTerms, 1>;
using Gram = Eigen::Matrix<double, kTerms, kTerms>;
/// The time of all tasks of a run, up to each launch and finish.
using BusyTime = std::map<eventlog::Millis, double>;

/// One successful task.
struct TimeSample {
  const ObservedTask* task = nullptr;
  double seconds = 0;  ///< in its slot
  Terms terms;
  double block_seconds = 0;  ///< charged apart, as the number of shuffle blocks changes with the shape
  double spill_seconds = 0;  ///< by the measured cost of spilling
  int wave = 0;              ///< how many tasks of its stage ran in its slot before it
  double heap_per_slot = 0;
  /// The mean number of tasks of any stage that ran together meanwhile. 0 unless all executors shared one machine and
  /// the JVM did all the work, so that a task that used no core may have queued for one.
  double tasks_on_machine = 0;
};

/// Empty unless they shared one machine, and no container kept them to their own cores.
BusyTime busy_time(const Observations& run) {
  BusyTime busy;
  if (!ran_on_one_host(*run.run) || run.layout.container_enforced) return busy;
  for (const LoggedStage& stage : run.stages) {
    for (const ObservedTask& task : stage.log->tasks) {
      busy[task.launch] += 1;
      busy[std::max(task.finish, task.launch)] -= 1;
    }
  }
  double running = 0;
  double total = 0;
  eventlog::Millis last = 0;
  for (auto& [time, value] : busy) {
    total += running * number(time - std::exchange(last, time));
    running += std::exchange(value, total);
  }
  return busy;
}

void add_samples(const Observations& run, const ObservedStage& stage, const std::vector<OperatorEstimates>& solved,
                 const BusyTime& busy, std::vector<TimeSample>& samples) {
  Tasks tasks = stage.tasks;
  std::erase(tasks, nullptr);
  if (tasks.empty()) return;
  std::ranges::stable_sort(tasks, {}, &ObservedTask::launch);
  const eventlog::Millis from = tasks.front()->launch;
  const eventlog::Millis to = std::ranges::max(tasks, {}, &ObservedTask::finish)->finish;
  const bool in_python =
      stage.runs<sparkplan::Python>() || std::ranges::any_of(stage.operators, &ObservedOperator::as<PythonRdd>);
  const double together =
      to > from && !busy.empty() && !in_python ? (busy.at(to) - busy.at(from)) / number(to - from) : 0;
  const auto* exchange = stage.shuffle ? run.shuffles[*stage.shuffle].exchange : nullptr;
  const std::int64_t partitions = exchange != nullptr ? exchange->partitions.value_or(1) : 0;
  const int slots = std::max(run.layout.slots, 1);
  std::map<int, int> launched;
  for (const ObservedTask* task : tasks) {
    double rows = 0;
    double bytes = 0;
    for (std::size_t place = 0; place < solved.size(); ++place) {
      const double read = stage.operators[place].inputs.empty() ? stage.operators[place].rows.by_task(*task) : 0;
      rows += read;
      bytes += read * solved[place].row_bytes.middle();
    }
    constexpr double kGib = 1 << 30;
    constexpr double kBesideRow = 24;
    const TaskMetrics& metrics = *task->metrics;
    const double seconds = eventlog::seconds_between(task->launch, task->finish);
    const double spilled = metrics.memory_spilled.real();
    // What spills may be far wider than what was read, but is seldom more records.
    const double spilled_rows = rows > 0 ? std::min(spilled / ((bytes / rows) + kBesideRow), rows) : 0;
    const double spilling =
        (spilled_rows * measured::kSpillSecondsPerRecord) + (spilled / kGib * measured::kSpillSecondsPerGib);
    const double blocks =
        (number(metrics.shuffle_read_blocks) * measured::kSecondsToFetchBlock) +
        (number(std::min(partitions, metrics.shuffle_write_records)) * measured::kSecondsToWriteBlock);
    const int wave = launched[task->executor]++ / slots;
    samples.push_back({task, seconds, Terms{1, rows / 1e6, bytes / kGib, wave == 0 ? 1.0 : 0.0, spilled / kGib},
                       std::min(blocks, number(metrics.run_time) / 1000), std::min(spilling, 0.7 * seconds), wave,
                       run.layout.heap.real() / slots, together});
  }
}

/// Solves the normal equations for the terms in use; the others are 0.
Terms solve_for(std::bitset<kTerms> used, const Gram& gram, const Terms& moments) {
  const Terms kept = Terms::NullaryExpr([&](Eigen::Index term) { return used[term] ? 1.0 : 0.0; });
  const Gram others = (1 - kept.array()).matrix().asDiagonal();
  return (kept.asDiagonal() * gram * kept.asDiagonal() + others).ldlt().solve(kept.cwiseProduct(moments));
}

/// Time follows rows first. Another term joins only where the others leave enough of its squares unexplained.
std::bitset<kTerms> separable_terms(const Gram& gram, std::size_t samples) {
  std::bitset<kTerms> used;
  for (const Term term : {kRows, kWarmUp, kFixed, kSpill, kBytes}) {
    const bool affordable = samples > (term == kWarmUp ? 2 : assumed::kSamplesPerTerm) * used.count();
    // Where every task is the first in its slot, the term would only be the fixed one under another name.
    const bool meaningful = term != kWarmUp || gram(kWarmUp, kWarmUp) < gram(kFixed, kFixed);
    const double explained = solve_for(used, gram, gram.col(term)).dot(gram.col(term));
    used[term] = affordable && meaningful && explained < (1 - assumed::kLeastIndependence) * gram(term, term);
  }
  return used;
}

TaskTime fit_terms(const std::vector<TimeSample>& samples) {
  Gram gram = Gram::Zero();
  std::vector<double> overheads;  // outside a task's run: its launch, deserialising, and its result
  for (const TimeSample& sample : samples) {
    gram += sample.terms * sample.terms.transpose();
    overheads.push_back(number(sample.seconds - (number(sample.task->metrics->run_time) / 1000)));
  }
  std::bitset<kTerms> used = separable_terms(gram, samples.size());
  // What is not fitted is taken as known: the overhead that the tasks report, and the measured cost of spilling.
  const double overhead = median_of(overheads);
  const auto to_explain = [&](const TimeSample& sample) {
    return sample.seconds - sample.block_seconds - (used[kFixed] ? 0 : overhead) -
           (used[kSpill] ? 0 : sample.spill_seconds);
  };
  Terms fitted;
  for (Eigen::Index lowest = 0;; used.reset(lowest)) {
    Terms moments = Terms::Zero();
    for (const TimeSample& sample : samples) moments += sample.terms * to_explain(sample);
    fitted = solve_for(used, gram, moments);
    if (!(fitted.minCoeff(&lowest) < 0)) break;
  }

  // Tasks that run side by side share what changes from one wave to the next, such as the load on their machine.
  std::map<int, std::vector<double>> waves;
  double squares = 0;
  for (const TimeSample& sample : samples) {
    waves[sample.wave].push_back(to_explain(sample) - fitted.dot(sample.terms));
    squares += sample.seconds * sample.seconds;
  }
  double misses = 0;
  for (const auto& [wave, own] : waves)
    misses += squares_about(waves.size() < samples.size() ? sum_of(own) / number(own.size()) : 0, own);
  const double spread = squares > 0 ? std::sqrt(std::log1p(misses / squares)) : 0;
  return {.fixed_seconds = to_digits(used[kFixed] ? fitted(kFixed) : overhead),
          .seconds_per_million_rows = to_digits(fitted(kRows)),
          .seconds_per_gib = to_digits(fitted(kBytes)),
          .warm_up_seconds = to_digits(fitted(kWarmUp)),
          .spread = samples.size() > 1 ? to_digits(std::max(spread, assumed::kLeastSpread), 2) : 0,
          .spill_seconds_per_gib = used[kSpill] ? std::optional{to_digits(fitted(kSpill))} : std::nullopt};
}

/// What the parts of the tasks' time show of their machine.
void fit_parts(const std::vector<TimeSample>& samples, TaskTime& time) {
  Tasks tasks;
  double seconds = 0;
  double heaps = 0;
  double together = 0;
  for (const TimeSample& sample : samples) {
    tasks.push_back(sample.task);
    seconds += sample.seconds;
    heaps += sample.heap_per_slot;
    together += sample.tasks_on_machine;
  }
  if (seconds <= 0) return;
  const double count = number(tasks.size());
  const auto total = [&](const TaskCount& metric) { return sum_over(tasks, metric); };
  const double gc = total(&TaskMetrics::gc_time) / 1000;
  const double fetching = total(&TaskMetrics::fetch_wait_time) / 1000;
  const double writing = total(&TaskMetrics::shuffle_write_seconds);
  if (gc > 0 && heaps >= count) {
    time.gc_share = to_digits(std::min(gc / seconds, 1.0), 2);
    time.heap_per_slot = Bytes::checked(heaps / count);
  }

  if (const double cpu = total(&TaskMetrics::cpu_seconds); cpu > 0) {  // Spark 2.0 logs none
    // Tasks on one machine that spent much of their time off a core show how many cores it had for them.
    const double working = std::min(cpu + gc, seconds) / seconds;
    const double cores = together / count * working;
    if (together >= assumed::kLeastTasksAtOnce * count && working < assumed::kQueuingBelow &&
        cores >= assumed::kLeastCores)
      time.machine_cores = to_digits(cores);
    // Time that no metric explains is a wait for storage where there are files, and else work, as a Python worker's is.
    const bool has_files = total(&TaskMetrics::input_bytes) + total(&TaskMetrics::output_bytes) > 0;
    const double on_core = has_files ? working : std::max(1 - ((fetching + writing) / seconds), working);
    time.core_share = time.machine_cores ? to_digits(working) : to_digits(on_core, 2);
  }

  // A transfer that is large enough for its bytes to outweigh its files and requests shows a speed, if it had to wait.
  const auto shown_speed = [&](double bytes, double waited) {
    return waited > 0 && bytes >= count * assumed::kTellingTransfer.real() ? bytes / waited : 0;
  };
  const auto as_speed = [](double speed) {
    return Bytes::checked(std::clamp(to_digits(speed, 2), 1.0, (1024_GiB).real()));
  };
  const double written = total(&TaskMetrics::shuffle_write_bytes);
  const double spilled = total(&TaskMetrics::disk_spilled);
  const double reached =
      assumed::kOverMeanRate * (written + total(&TaskMetrics::shuffle_read_bytes) + (2 * spilled)) / seconds;
  if (const double disk = shown_speed(written, writing);
      disk > 0 || (spilled > 0 && reached > kDefaultSpeedPerCore.real()))
    time.disk_speed = as_speed(std::max(disk, reached));
  if (const double network = shown_speed(total(&TaskMetrics::shuffle_remote_bytes), fetching); network > 0)
    time.network_speed = as_speed(network);
}

}  // namespace

void solve_times(Solving& job) {
  std::map<const Observations*, BusyTime> busy;
  for (const Observations& run : job.runs) busy[&run] = busy_time(run);
  job.times.resize(job.run.stages.size());
  for (StageIndex index = 0; index < job.times.size(); ++index) {
    std::vector<TimeSample> samples;
    add_samples(job.run, job.run.stages[index], job.operators[index], busy[&job.run], samples);
    for (const auto& [other, same] : job.in_other_runs[index])
      add_samples(*other, other->stages[same], job.operators[index], busy[other], samples);
    if (!samples.empty()) fit_parts(samples, job.times[index].emplace(fit_terms(samples)));
  }
}

}  // namespace spillway::inference
