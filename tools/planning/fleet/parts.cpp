#include "tools/planning/fleet/parts.h"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "model/config/input_error.h"

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional{in.get<T>()};
  }
};

namespace spillway {

void to_json(nlohmann::json& out, Bytes size) { out = size.count(); }
void from_json(const nlohmann::json& in, Bytes& size) { size = Bytes::checked(in.get<double>()); }
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ranged<double>, median, low, high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cost, amount, node_hours, core_hours, gib_hours, unit_hours)

namespace results {

NLOHMANN_JSON_SERIALIZE_ENUM(PlanStep, {{PlanStep::done, "done"},
                                        {PlanStep::size_alone, "size_alone"},
                                        {PlanStep::price_sizes, "price_sizes"},
                                        {PlanStep::adopt_sizes, "adopt_sizes"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunFigures, verdict, seconds, cost, nodes, low, high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FleetRun, input, start, has_time_of_day, seconds, rows, left_out, before, after)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ExecutorSize, cores, heap, overhead)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Placement, node_type, conf, size, executors, figures, margins, cause, result)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlannedJob, name, input, status, reason, to_log, runs, before, after, breaks_as_is,
                                   runs_per_month, growth_per_month, months_left, broken_rules, warnings, notes,
                                   savings, node_limits, to_size, grade, cost_alone, size_costs, standard_size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FleetPlan, next, jobs, sizes, skipped, rounds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Compared, predicted, low, high, observed, last, stage)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VerifiedRun, job, input, from, scale, repeat, verdict, has_figures,
                                   predicted_failure, predicted_cause, margins, ending, last_ending, failures,
                                   failed_stage, memory, disk, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LeftOutRun, job, input, kind, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rollout, name, status, reason, runs, priced, promised_seconds, promised_cost,
                                   realised_seconds, realised_cost, growth)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verification, inputs, plan, starts, runs, left_out, rollouts)

namespace {

std::string text_or_empty(const nlohmann::json& in) { return in.is_null() ? "" : in.get<std::string>(); }

template <typename Enum>
Enum enum_named(const nlohmann::json& name, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, name.get<std::string>());
  if (found == names.end()) throw std::out_of_range{"no such name"};
  return static_cast<Enum>(found - names.begin());
}

Quantity quantity_in(const nlohmann::json& in) {
  if (in.is_null()) return {};
  if (in.is_array()) return in.get<std::vector<std::string>>();
  return in.is_string() ? Quantity{in.get<std::string>()} : in.get<double>();
}

}  // namespace

void from_json(const nlohmann::json& in, Violation& violation) {
  violation = {in.at("rule"), text_or_empty(in.at("subject")), quantity_in(in.at("actual")),
               quantity_in(in.at("limit")), text_or_empty(in.at("unit"))};
}

void from_json(const nlohmann::json& in, Waived& waived) { waived = {in, in.at("reason")}; }

void from_json(const nlohmann::json& in, Outcome& outcome) {
  outcome = {.figures = {enum_named<Verdict>(in.at("verdict"), kVerdictNames)},
             .cause = text_or_empty(in.at("cause")),
             .conf = in.at("conf"),
             .violations = in.at("violations"),
             .waived = in.at("waived")};
  for_each_figure([&](auto key, auto member) { in.at(key).get_to(outcome.figures.*member); });
  if (!in.at("failure").is_null()) outcome.failure = enum_named<FailureKind>(in.at("failure"), kFailureNames);
}

void from_json(const nlohmann::json& in, CheckedRun& run) {
  run = {.input = in.at("input"), .error = text_or_empty(in.at("error"))};
  if (!run.error.empty()) return;
  run = {run.input, "", in.at("job"), in, in.at("before"), in.at("part_of_a_run"), in.at("missing_from_baseline")};
  in.at("warnings").get_to(run.warnings);
}

void from_json(const nlohmann::json& in, CheckResult& result) {
  result = {.runs = in.at("results"), .skipped = in.at("skipped")};
  in.at("policy").get_to(result.policy);
  in.at("against").get_to(result.against);
}

}  // namespace results

namespace planning {
namespace {

std::string part_text(const nlohmann::json& part) {
  return part.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
}

InputError damaged_part(const std::string& path, const std::string& command) {
  return {path, "", "cannot be read as a part of an answer", "give what `spillway " + command + " --partial` printed"};
}

template <typename Part>
Part read_part(const std::string& path, const std::string& command) {
  try {
    return nlohmann::json::parse(std::ifstream{path}).get<Part>();
  } catch (const std::exception&) {
    throw damaged_part(path, command);
  }
}

void move_to_end(auto& from, auto& to) { std::ranges::move(from, std::back_inserter(to)); }

}  // namespace

std::string write_part(const results::FleetPlan& part) { return part_text(part); }
std::string write_part(const results::Verification& part) { return part_text(part); }

results::CheckResult read_check_parts(std::span<const std::string> paths) {
  auto whole = read_part<results::CheckResult>(paths.front(), "check");
  for (const std::string& path : paths.subspan(1)) {
    auto part = read_part<results::CheckResult>(path, "check");
    if (part.policy != whole.policy || part.against != whole.against)
      throw InputError{path, "", "it was checked under another policy than " + paths.front(), "use the same for all"};
    move_to_end(part.runs, whole.runs);
    move_to_end(part.skipped, whole.skipped);
  }
  std::ranges::stable_sort(whole.runs, {}, &results::CheckedRun::input);
  std::ranges::sort(whole.skipped);
  return whole;
}

results::FleetPlan read_plan_parts(std::span<const std::string> paths) {
  auto whole = read_part<results::FleetPlan>(paths.front(), "plan");
  for (const std::string& path : paths.subspan(1)) {
    auto part = read_part<results::FleetPlan>(path, "plan");
    if (part.next != whole.next || part.sizes != whole.sizes)
      throw InputError{path, "", "it is from another step than " + paths.front(), "merge the parts of one step"};
    move_to_end(part.jobs, whole.jobs);
    move_to_end(part.skipped, whole.skipped);
  }
  bool sound = std::ranges::all_of(whole.sizes, [](const auto& size) { return size.cores > 0; });
  for (results::PlannedJob& job : whole.jobs) {
    for (results::FleetRun& run : job.runs) run.source = run.input;
    sound = sound && (job.size_costs.empty() || job.size_costs.size() == whole.sizes.size()) &&
            (!job.cost_alone || job.after.size.cores > 0) && job.standard_size < whole.sizes.size();
  }
  if (!sound) throw damaged_part(paths.size() == 1 ? paths.front() : "one of the inputs", "plan");
  std::ranges::sort(whole.skipped);
  return whole;
}

results::Verification read_verification_parts(std::span<const std::string> paths) {
  auto whole = read_part<results::Verification>(paths.front(), "verify");
  for (const std::string& path : paths.subspan(1)) {
    auto part = read_part<results::Verification>(path, "verify");
    if (part.rollouts.size() != whole.rollouts.size())
      throw InputError{path, "", "it was held against another plan than " + paths.front(), "use the same for all"};
    std::erase_if(part.inputs, [&](const std::string& input) { return std::ranges::count(whole.inputs, input) > 0; });
    move_to_end(part.inputs, whole.inputs);
    move_to_end(part.starts, whole.starts);
    move_to_end(part.runs, whole.runs);
    move_to_end(part.left_out, whole.left_out);
    // Every part lists all the plan's jobs, and one has the job's runs.
    for (std::size_t job = 0; job < part.rollouts.size(); ++job) {
      const results::Rollout& rollout = part.rollouts[job];
      if (rollout.status != results::RolloutStatus::no_runs || !rollout.runs.empty()) whole.rollouts[job] = rollout;
    }
  }
  whole.sort_by_job();
  return whole;
}

}  // namespace planning
}  // namespace spillway
