#include "tools/report/document/phrases.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "model/config/platform.h"
#include "model/config/units.h"
#include "tools/results/limits.h"

namespace spillway::report {
namespace {

constexpr int kStageNameColumns = 32;
constexpr double kThinMargin = 0.05;

/// In the order of FailureKind.
constexpr std::array<FailureWords, kFailureNames.size()> kFailureWords{{
    {"EXECUTION OOM", "a task's share of the pool", "out of execution memory",
     "use more partitions, fewer cores or a larger spark.executor.memory"},
    {"HEAP OOM", "the executor's heap", "out of heap", "raise spark.executor.memory or lower spark.executor.cores"},
    {"CONTAINER KILLED", "the executor's container", "container killed",
     "raise spark.executor.memoryOverhead, not the heap"},
    {"PYTHON OOM", "a Python worker's memory", "Python out of memory",
     "raise spark.executor.pyspark.memory or use smaller batches"},
    {"DRIVER OOM", "the driver's memory", "driver out of memory",
     "raise spark.driver.memory or send less to the driver"},
    {"RESULT TOO LARGE", "the driver's limit on results", "result too large",
     "raise spark.driver.maxResultSize or do not collect the result"},
    {"BROADCAST TOO LARGE", "the limit on a broadcast", "broadcast too large", "do not broadcast that table"},
    {"DISK FULL", "a node's local disk", "disk full", "add local disk or nodes"},
    {"CANNOT START", "what the cluster accepts", "the shape cannot start", "choose sizes that the cluster accepts"},
}};

/// A stage from a log may be named only by its id. Its call site then says more.
std::string_view telling_name(const StagePrediction& stage) {
  return stage.name == fmt::format("stage {}", stage.id) && !stage.call_site.empty() ? stage.call_site : stage.name;
}

/// " of orders and lines": the largest tables that the stage's rows come from, unless its name says them.
std::string tables_phrase(const StagePrediction& stage, std::size_t most) {
  constexpr int kTableColumns = 28;
  std::vector<std::string> names;
  for (std::string_view table : stage.tables) {
    while (table.ends_with('/')) table.remove_suffix(1);
    table.remove_prefix(table.find_last_of('/') + 1);
    if (names.size() == most || table.empty()) continue;
    if (stage.name.find(table) != std::string::npos) return "";
    names.push_back(shorten(table, kTableColumns));
  }
  if (names.empty()) return "";
  const std::size_t rest = stage.tables.size() - names.size();
  if (rest == 0 || most == 1)
    return fmt::format(" of {}{}", fmt::join(names, " and "), rest > 0 ? fmt::format(" +{}", rest) : "");
  return fmt::format(" of {} and {} more", fmt::join(names, ", "), rest);
}

std::string in_stage(const Prediction& prediction, std::optional<StageIndex> stage) {
  const std::string phrase = stage_phrase(prediction, stage);
  return phrase.empty() ? "" : " in " + phrase;
}

/// The three parts of a verdict, each a clause. The last two may be empty.
struct Story {
  std::string what;
  std::string remedy;
  std::string why;
};

Story failure_story(const Prediction& prediction, const Failure& failure) {
  const auto& [badge, region, phrase, remedy] = words_for(failure.kind);
  // This message names the setting to change.
  if (failure.kind == FailureKind::cannot_start) return {fmt::format("{}. {}", phrase, as_sentence(failure.message))};
  std::string what =
      fmt::format("{}{}{}", failure.probability == 0 ? "possibly " : "", phrase, in_stage(prediction, failure.stage));
  if (failure.probability > 0 && failure.probability < 1)
    what += fmt::format(", in {} of trials", format_share(failure.probability));
  return {what, std::string{remedy}, failure.message};
}

std::string spill_remedy(const StagePrediction& stage, const Layout& layout) {
  const bool skewed = stage.task_bytes[4] > stage.task_bytes[2] * 2 && 2 * stage.spilling_tasks <= stage.tasks;
  if (skewed) return "to end that, split or salt the keys of that stage's few large tasks";
  const std::string memory = layout.off_heap > 0_B ? "spark.memory.offHeap.size" : "spark.executor.memory";
  return "to end that, raise " + memory + (stage.tasks > 1 && layout.slots > 1 ? " or lower spark.executor.cores" : "");
}

Story spill_story(const Prediction& prediction, std::string what) {
  const auto& stages = prediction.stages;
  const auto spill_of = [](const StagePrediction& stage) {
    const auto& disk = stage.spill.disk;
    return std::pair{disk.median, disk.median > 0_B ? stage.seconds : disk.high.real()};
  };
  const auto worst = std::ranges::max_element(stages, {}, spill_of);
  const auto& disk = prediction.spill.disk;
  const bool seldom = disk.median == 0_B && disk.high > 0_B;
  what +=
      (seldom ? " and may spill up to " : " and spills ") + format_size(seldom ? disk.high : disk.median) + " to disk";
  if (worst == stages.end()) return {what};
  what += std::ranges::count(stages, Verdict::spills, &StagePrediction::verdict) <= 1 ? ", all" : ", the most";
  return {what + in_stage(prediction, static_cast<StageIndex>(worst - stages.begin())),
          spill_remedy(*worst, prediction.layout), worst->cause};
}

/// Null when no peak has a limit.
const results::Limit* closest_limit(const Prediction& prediction) {
  const auto margin = [&](const results::Limit& limit) { return (prediction.peaks.*limit.peak).margin().value_or(1); };
  const auto* closest = std::ranges::min_element(results::kLimits, {}, margin);
  return results::has_figures(prediction) && margin(*closest) < 1 ? closest : nullptr;
}

Story story_of(const Prediction& prediction) {
  if (prediction.verdict == Verdict::inconclusive) return {prediction.reason};
  if (prediction.failure) return failure_story(prediction, *prediction.failure);
  const std::string finishes = results::is_part_of_a_run(prediction.assumptions)
                                   ? "the log may hold only a part of the job. That part finishes"
                                   : "the job finishes";
  if (prediction.verdict != Verdict::fits) return spill_story(prediction, finishes);
  const results::Limit* closest = closest_limit(prediction);
  if (closest == nullptr) return {finishes + " without spilling"};
  const Peak& peak = prediction.peaks.*closest->peak;
  return {fmt::format("{} without spilling; the closest limit is {}, with {}{}", finishes, closest->phrase,
                      margin_cell(peak).text, in_stage(prediction, peak.stage))};
}

std::string quantity_text(const results::Quantity& quantity, const std::string& unit) {
  if (const auto* word = std::get_if<std::string>(&quantity)) return *word;
  if (const auto* words = std::get_if<std::vector<std::string>>(&quantity)) return joined(*words, " or ");
  const auto* figure = std::get_if<double>(&quantity);
  if (figure == nullptr) return "not known";
  if (unit == "bytes") return format_size(Bytes::checked(*figure));
  if (unit == "share") return fmt::format("{:.3g}%", *figure * 100);
  return unit == "seconds" ? format_seconds(*figure) : format_number(*figure);
}

}  // namespace

Tone tone_of(Verdict verdict) {
  constexpr std::array kTones{Tone::good, Tone::notice, Tone::warning, Tone::bad, Tone::strong};
  return kTones.at(static_cast<std::size_t>(verdict));
}

Cell verdict_cell(Verdict verdict) {
  return {verdict == Verdict::at_risk ? "at risk" : std::string{name_of(verdict)}, tone_of(verdict)};
}

Lead verdict_lead(const Prediction& prediction, std::string_view fix) {
  constexpr std::array kBadges{"FITS", "SPILLS", "AT RISK", "FAILS", "INCONCLUSIVE"};
  const auto [what, remedy, why] = story_of(prediction);
  Lead lead{tone_of(prediction.verdict), kBadges.at(static_cast<std::size_t>(prediction.verdict)),
            as_sentence(remedy.empty() ? what : fmt::format("{}; {}", what, fix.empty() ? remedy : fix)),
            as_sentence(why)};
  if (is_safe(prediction.verdict) && results::is_part_of_a_run(prediction.assumptions)) {
    lead.tone = Tone::notice;
    lead.badge += " SO FAR";
  }
  return lead;
}

std::string verdict_with_cause(const Prediction& prediction) {
  const auto [what, remedy, why] = story_of(prediction);
  return as_sentence(why.empty() ? what : what + ": " + why);
}

const FailureWords& words_for(FailureKind kind) { return kFailureWords.at(static_cast<std::size_t>(kind)); }

const FailureWords* words_for(std::string_view cause) {
  const auto* name = std::ranges::find_if(kFailureNames, [&](auto each) { return cause.starts_with(each); });
  return name == kFailureNames.end() ? nullptr : kFailureWords.data() + (name - kFailureNames.begin());
}

std::string stage_phrase(const Prediction& prediction, std::optional<StageIndex> stage) {
  if (!stage || *stage >= prediction.stages.size()) return "";
  const auto& named = prediction.stages[*stage];
  const std::string number = fmt::format("stage {}", named.id);
  const std::string name = shorten(telling_name(named), 2 * kStageNameColumns) + tables_phrase(named, 2);
  return name == number ? number : fmt::format("{} ({})", number, name);
}

std::string stage_label(const StagePrediction& stage) {
  return fmt::format("{} {}{}", stage.id, shorten(telling_name(stage), kStageNameColumns), tables_phrase(stage, 1));
}

std::string describe_cluster(const Cluster& cluster) {
  constexpr std::array kPlaces{"on YARN", "on Kubernetes", "standalone", "in local mode"};
  constexpr std::array kNames{"Spark", "PySpark", "SparkR"};
  const auto platform = platform_in_force(cluster);
  return fmt::format(
      "{} {} {}", kNames.at(static_cast<std::size_t>(cluster.language)), to_string(cluster.spark),
      platform ? fmt::format("on {}", title_of(*platform)) : kPlaces.at(static_cast<std::size_t>(cluster.manager)));
}

std::string describe_scale(double scale) { return scale == 1 ? "" : fmt::format(", {:g} times the data", scale); }

std::string executor_count(const Layout& layout) {
  return layout.executors_granted >= kMaxExecutors ? "as needed" : format_count(layout.executors_granted);
}

std::string describe_executors(const Layout& layout, bool dynamic) {
  const int count = layout.cannot_start ? layout.executors_requested : layout.executors_granted;
  const std::string how_many = (dynamic ? "up to " : "") + counted(count, "executor");
  return fmt::format("{} of {} and {} heap", count >= kMaxExecutors ? "executors as needed, each" : how_many,
                     counted(layout.cores, "core"), format_size(layout.heap));
}

std::string short_key(std::string_view key) {
  for (const std::string_view prefix : {"spark.", "sql.", "executor.", "shuffle.", "files."}) {
    if (key.starts_with(prefix)) key.remove_prefix(prefix.size());
  }
  return std::string{key};
}

std::string describe_changes(const results::Overrides& conf) {
  const auto change = [](const auto& entry) { return entry.first + (entry.second ? "=" + *entry.second : " unset"); };
  return joined(mapped(conf, change), ", ");
}

std::string format_range(const std::string& low, const std::string& high) {
  return low == high ? "" : low + " to " + high;
}

std::string format_range(const Ranged<Bytes>& figure) {
  return format_range(format_size(figure.low), format_size(figure.high));
}

std::string format_range(const Ranged<double>& seconds) {
  return format_range(format_seconds(seconds.low), format_seconds(seconds.high));
}

Cell change_cell(double before, double after) {
  constexpr double kNotableChange = 0.05;
  if (before == after) return {"same", Tone::muted};
  if (before == 0) return {"from none", Tone::warning};
  const double change = (after / before) - 1;
  const Tone notable = change > 0 ? Tone::warning : Tone::good;
  return {fmt::format("{:+.{}f}%", change * 100, std::abs(change) < 0.1 ? 1 : 0),
          std::abs(change) < kNotableChange ? Tone::plain : notable};
}

std::string format_cost(const Cost& cost) {
  if (!cost.amount) return format_number(cost.unit_hours) + " unit-h";
  return *cost.amount >= 1 && *cost.amount < 1000 ? fmt::format("{:.2f}", *cost.amount) : format_number(cost.amount);
}

Cell margin_cell(const Peak& peak) {
  const auto margin = peak.margin();
  if (!margin) return {kUnknown, Tone::muted};
  if (*margin < 0) return {format_share(-*margin) + " over", Tone::bad};
  return {format_share(margin) + " free", *margin < kThinMargin ? Tone::warning : Tone::good};
}

std::string describe_violation(const results::Violation& violation) {
  const auto& [rule, subject, actual, limit, unit] = violation;
  const bool upper = rule.starts_with("max_") || (rule.starts_with("baseline.") && rule != "baseline.verdict");
  const std::string_view bound = upper ? "at most " : rule.starts_with("min_") ? "at least " : "";
  return fmt::format("{}{}: {}, but expected {}{}", rule, subject.empty() ? "" : " of " + subject,
                     quantity_text(actual, unit), bound, quantity_text(limit, unit));
}

std::string brief_shape(const Layout& layout) {
  if (layout.heap == 0_B) return kUnknown;
  return fmt::format("{} x {}, {}{}", executor_count(layout), counted(layout.cores, "core"), to_spark_size(layout.heap),
                     layout.off_heap > 0_B ? " + " + to_spark_size(layout.off_heap) : "");
}

Cell closest_limit_cell(const Prediction& prediction) {
  if (prediction.failure) return {std::string{name_of(prediction.failure->kind)}, tone_of(prediction.verdict)};
  const results::Limit* closest = closest_limit(prediction);
  if (closest == nullptr) return {kUnknown, Tone::muted};
  const Cell margin = margin_cell(prediction.peaks.*closest->peak);
  return {fmt::format("{} {}", closest->key, margin.text), margin.tone};
}

std::string finished_spill(const Prediction& prediction) {
  return format_size(results::only_if(results::finishes(prediction), prediction.spill.disk.median));
}

std::string finished_time(const Prediction& prediction) {
  return format_seconds(results::only_if(results::finishes(prediction), prediction.seconds.median));
}

std::string finished_cost(const Prediction& prediction) {
  return results::finishes(prediction) ? format_cost(prediction.cost) : kUnknown;
}

std::string fits_or_spills(const Prediction& prediction) {
  return prediction.verdict == Verdict::spills ? "spills " + finished_spill(prediction)
                                               : verdict_cell(prediction.verdict).text;
}

std::string StageGroup::label() const {
  return members.size() == 1 ? stage_label(*worst) : fmt::format("{} (x{})", stage_label(*worst), members.size());
}

std::vector<StageGroup> worst_stage_groups(const Prediction& prediction) {
  std::vector<StageGroup> groups;
  std::map<std::tuple<std::string, std::string, std::int64_t, Verdict, std::vector<std::string>>, std::size_t>
      positions;
  const auto badness = [](const StagePrediction& stage) { return std::pair{stage.spill.disk.median, stage.seconds}; };
  for (const auto& stage : prediction.stages) {
    if (!results::has_figures(prediction, stage)) continue;
    // Names are unique, so repeats differ in a number at the end. The stages of one query share its call site.
    const std::string name = stage.name.substr(0, stage.name.find_last_not_of("0123456789 #()-_") + 1);
    const std::tuple kind{stage.call_site, name, stage.tasks, stage.verdict, stage.tables};
    const auto position =
        stage.call_site.empty() ? groups.size() : positions.emplace(kind, groups.size()).first->second;
    if (position == groups.size()) groups.push_back({&stage});
    StageGroup& group = groups[position];
    if (badness(stage) > badness(*group.worst)) group.worst = &stage;
    group.members.push_back(static_cast<StageIndex>(&stage - prediction.stages.data()));
    group.disk_spill += stage.spill.disk.median;
    group.seconds += stage.seconds;
  }
  std::ranges::sort(groups, std::greater{}, [](const StageGroup& group) {
    return std::tuple{group.worst->verdict, group.disk_spill, group.seconds, -group.worst->id};
  });
  return groups;
}

}  // namespace spillway::report
