#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "model/config/settings_catalog.h"
#include "model/config/spelling.h"
#include "tools/eventlog/totals.h"
#include "tools/inference/numbers.h"
#include "tools/planning/fleet/history.h"
#include "tools/planning/verify/verify.h"
#include "tools/symptoms/symptoms.h"

namespace spillway::planning {
namespace {

using results::Ending;

/// The operator as the job's author asked for it. Empty for one that Spark adds or drops by sizes and settings.
std::string logical_name(const eventlog::PlanNode& node) {
  const std::string name = node.name.substr(0, node.name.find(' '));
  if (contains(name, "Join") || name == "CartesianProduct") return "Join";
  if (contains(name, "Aggregate")) return contains(node.text, "bloom_filter_agg") ? "" : "Aggregate";
  if (name == "Sort") return contains(node.text, "], true") ? name : "";
  if (contains(name, "Exchange")) return contains(node.text, "REPARTITION") ? "Repartition" : "";
  return contains(name, "Subquery") ? "" : name;
}

/// Ids, literals and the digits in generated names differ from run to run, so they are left out.
std::set<std::string> query_of(const eventlog::ObservedRun& run) {
  std::set<std::string> parts;
  for (const auto& [id, execution] : run.executions) {
    if (execution.plans.empty()) continue;
    for (const eventlog::PlanNode& node : execution.plans.front().nodes) {
      const std::string name = logical_name(node);
      std::string word;
      for (const unsigned char c : name.empty() ? std::string_view{} : node.text) {
        if (c == '#' && !word.empty() && word != "subquery" && word != "dynamicpruning")
          parts.insert(fmt::format("{} of {}", name, word));
        if (std::isalpha(c) != 0 || c == '_' || c > 127) {
          word += static_cast<char>(c);
        } else if (std::isdigit(c) == 0) {
          word.clear();
        }
      }
    }
  }
  for (const auto& [id, stage] : run.stages) {
    if (stage.execution || !stage.submitted) continue;
    for (const eventlog::ObservedRdd& rdd : stage.rdds) {
      // The methods of an RDD start in lower case, and the operators of a plan do not.
      if (!rdd.scope.empty() && rdd.scope[0] >= 'a') parts.insert(rdd.scope.substr(0, rdd.scope.find_first_of(" \n")));
    }
  }
  return parts;
}

Submitted submitted_as(const input::Input& input, Ending ending) {
  const eventlog::ObservedRun& run = input.log->run;
  Submitted submitted{.shape = input.shape,
                      .settings = model_settings(run.settings.value_or(Settings{})),
                      .query = query_of(run),
                      .whole = ending <= Ending::retried};
  submitted.shape.overrides.clear();
  for (const Stage& stage : input.workload.stages) {
    for (const auto& [key, value] : stage.conf) submitted.settings[key] = submitted.in_code[key] = value;
    for (const Operator& op : stage.operators) {
      // A table that is named for its day is the same table on the next.
      const auto add = [&](const FileRead& read) {
        submitted.reads[parse_run_name(read.volume.source).job].push_back(read);
      };
      if (const auto* files = std::get_if<FileRead>(&op.kind)) add({.bytes = files->bytes, .volume = files->volume});
      if (const auto* parts = std::get_if<PartitionRead>(&op.kind)) add({.volume = parts->volume});
    }
  }
  return submitted;
}

const FileRead& largest_read(std::span<const FileRead> reads) {
  return *std::ranges::max_element(reads, {}, [](const FileRead& read) { return read.volume.rows; });
}

/// A scan counts only the rows that it reaches, so where the run broke off, only the size of its files can show that
/// the table shrank.
std::optional<double> growth_of_table(std::span<const FileRead> later, std::span<const FileRead> earlier, bool whole) {
  const FileRead& now = largest_read(later);
  const FileRead& then = largest_read(whole ? earlier : earlier.first(std::min(later.size(), earlier.size())));
  const bool by_files = now.bytes > 0_B && then.bytes > 0_B && (!whole || now.bytes == then.bytes);
  const double growth = by_files ? now.bytes.real() / then.bytes.real() : now.volume.rows / then.volume.rows;
  if (!std::isfinite(growth)) return std::nullopt;
  if (!whole && !by_files && growth < 1) return 1;
  constexpr double kLeastGrowth = 1e-6;
  return inference::to_digits(std::max(growth, kLeastGrowth), 3);
}

}  // namespace

PastRun past_run(input::Input input) {
  if (!input.log || input.unchanged.cluster != input.log->shape.cluster || !input.unchanged.overrides.empty())
    throw InputError{input.source, "", "a scenario has no real run to compare with", "give event logs"};
  const eventlog::ObservedRun& run = input.log->run;
  const RunName name = identify_run(input);
  PastRun past{name.job, input.source, "", name.start.value_or(0), eventlog::rows_read(run)};
  past.observed = eventlog::totals_of(run);
  const eventlog::Totals& totals = past.observed.overall;
  past.identity =
      fmt::format("{} {} {} {} {}", run.app_id, input.name, past.start, totals.seconds, totals.memory_spilled.count());
  const bool succeeded = run.outcome == eventlog::RunOutcome::succeeded;
  std::optional<symptoms::Symptom> trouble = symptoms::memory_trouble(run);
  if (!trouble && !succeeded) {
    // A buffer that cannot grow counts too, though the model has no such kind of failure.
    for (const symptoms::Symptom& symptom : symptoms::symptoms_of(run)) {
      if (symptom.clue == symptoms::Clue::limit) trouble = symptom;
    }
  }
  if (succeeded) past.ending = Ending::succeeded;
  if (trouble) {
    past.ending = succeeded ? Ending::retried : Ending::failed;
    const auto stage = std::ranges::find(input.workload.stages, trouble->stage, &Stage::id);
    if (trouble->stage && stage != input.workload.stages.end())
      past.failed_stage = fmt::format("{} {}", *stage->id, stage->name);
    for (const FailureKind kind : trouble->kinds) past.failures.emplace_back(name_of(kind));
    if (past.failures.empty()) past.failures.emplace_back(trouble->code);
  }
  past.submitted = submitted_as(input, past.ending);
  past.workload = std::move(input.workload);
  return past;
}

SimulationOptions with_input_of(const Submitted& later, const Submitted& earlier, SimulationOptions options) {
  options.scale = 1;
  options.table_scales.clear();
  // Rows without a table can only follow the overall scale. Otherwise the largest table sets it.
  double most_rows = 0;
  for (const auto& [table, reads] : earlier.reads) {
    const auto now = later.reads.find(table);
    const bool renamed = now == later.reads.end() && earlier.reads.size() == 1 && later.reads.size() == 1;
    if (now == later.reads.end() && !renamed) continue;
    const auto growth =
        growth_of_table((renamed ? later.reads.begin() : now)->second, reads, later.whole && earlier.whole);
    if (!growth) continue;
    const double rows = table.empty() ? HUGE_VAL : largest_read(reads).volume.rows;
    if (rows > most_rows) std::tie(most_rows, options.scale) = std::pair{rows, *growth};
    for (const FileRead& read : reads) options.table_scales[read.volume.source] = {*growth, 1, /*fixed=*/true};
  }
  std::erase_if(options.table_scales, [&](const auto& table) { return table.second.times == options.scale; });
  return options;
}

}  // namespace spillway::planning
