#include "tools/library/flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/planning/parallel.h"

namespace spillway::library {
namespace {

constexpr double kMaxTimeoutSeconds = 86'400;

/// "20%" or 0.2. A bare number above 1 could be a percentage or a factor.
std::optional<double> share_option(const Arguments& arguments, const std::string& name, double most) {
  const auto text = arguments.value(name);
  if (!text) return std::nullopt;
  std::string_view number = trim(*text);
  const bool percent = number.ends_with('%');
  if (percent) number.remove_suffix(1);
  const double share = parse_number(number, name) / (percent ? 100 : 1);
  if (share >= 0 && share <= most && (percent || share <= 1)) return share;
  throw InputError{"", name, fmt::format("{} is not a percentage from 0% to {:g}%", quote(*text), most * 100),
                   "write it with its sign, such as 20%"};
}

template <typename T>
T within(T number, T low, T high, std::string_view name, std::string_view text) {
  if (number >= low && number <= high) return number;
  throw InputError{
      "", std::string{name},
      fmt::format("{} is {} the limit of {}", quote(text), number < low ? "below" : "above", number < low ? low : high),
      fmt::format("write a number from {} to {}", low, high)};
}

}  // namespace

input::ShapeFlags shape_flags(const Arguments& arguments) {
  input::ShapeFlags flags{.conf = arguments.values("--conf"),
                          .unset = arguments.values("--unset"),
                          .submit = arguments.value("--submit"),
                          .properties_file = arguments.value("--properties-file"),
                          .nodes = arguments.value("--nodes"),
                          .node_memory = arguments.value("--node-memory"),
                          .node_cores = arguments.value("--node-cores"),
                          .node_disk = arguments.value("--node-disk"),
                          .node_price = arguments.value("--node-price"),
                          .node_cpus = arguments.value("--node-cpus"),
                          .node_disk_speed = arguments.value("--node-disk-speed"),
                          .node_network_speed = arguments.value("--node-network-speed"),
                          .spark_version = arguments.value("--spark-version"),
                          .language = arguments.value("--language"),
                          .platform = arguments.value("--platform")};
  for (const auto& option : kDedicatedFlags) {
    if (const auto text = arguments.value(option.name)) {
      flags.dedicated.push_back({std::string{option.name}, std::string{option.key}, *text});
    }
  }
  return flags;
}

eventlog::ReadOptions read_options(const Arguments& arguments) {
  eventlog::ReadOptions options;
  options.attempt = arguments.value("--attempt");
  if (const auto text = arguments.value("--timeout")) {
    const double seconds = std::clamp(parse_duration(*text, "--timeout"), 1.0, kMaxTimeoutSeconds);
    options.timeout = std::chrono::seconds{std::lround(seconds)};
  }
  return options;
}

SimulationOptions simulation_options(const Arguments& arguments, SimulationOptions options, int threads) {
  options.trials = static_cast<int>(arguments.integer("--trials", 1, kMaxTrials).value_or(options.trials));
  if (const auto seed = arguments.integer("--seed", 0, std::numeric_limits<std::int64_t>::max())) {
    options.seed = static_cast<std::uint64_t>(*seed);
  }
  for (const std::string& given : arguments.values("--scale")) {
    const std::size_t equals = given.find("://") == std::string::npos ? given.rfind('=') : std::string::npos;
    const std::string table{trim(given.substr(0, equals == std::string::npos ? 0 : equals))};
    Arguments one;
    one.given["--scale"] = {given.substr(equals + 1)};
    if (equals == std::string::npos) {
      options.scale = one.number("--scale", kLeastScale, kMostScale).value();
    } else if (to_lower(trim(given.substr(equals + 1))) == "fixed") {
      options.table_scales[table] = {.fixed = true};
    } else {
      options.table_scales[table] = {one.number("--scale", kLeastScale, kMostScale).value()};
    }
  }
  for (auto& [table, scale] : options.table_scales) scale.others = options.scale;
  options.max_work = arguments.number("--max-work", 1, 1e18).value_or(options.max_work);
  options.for_each =
      planning::parallel_for_each(static_cast<int>(arguments.integer("--threads", 1, kMaxThreads).value_or(threads)));
  return options;
}

planning::Goal goal_of(const Arguments& arguments) {
  planning::Goal goal{.margin = share_option(arguments, "--margin", 0.9),
                      .growth = share_option(arguments, "--growth", 1000).value_or(0),
                      .tune_fractions = arguments.has("--tune-fractions"),
                      .max_slowdown = share_option(arguments, "--max-slowdown", 1000)};
  if (const auto text = arguments.value("--deadline")) {
    goal.deadline = parse_duration(*text, "--deadline");
    if (*goal.deadline <= 0) throw InputError{"", "--deadline", quote(*text) + " is no time", "write one such as 30m"};
  }
  if (const auto text = arguments.value("--max-spill")) goal.max_spill = parse_size(*text, "--max-spill");
  for (const auto& key : arguments.values("--keep")) goal.keep.emplace_back(trim(key));
  if (const auto path = arguments.value("--node-types")) goal.node_types = scenario::read_node_types(*path);
  for (auto& type : goal.node_types) {
    if (const auto nodes = arguments.integer("--nodes", 1, 100'000); nodes && !type.nodes) {
      type.nodes = static_cast<int>(*nodes);
    }
  }
  return goal;
}

bool Arguments::has(std::string_view name) const { return !values(name).empty(); }

std::optional<std::string> Arguments::value(std::string_view name) const {
  const auto all = values(name);
  return all.empty() ? std::nullopt : std::optional{all.back()};
}

std::vector<std::string> Arguments::values(std::string_view name) const {
  asked_.emplace(name);
  const auto found = given.find(name);
  return found == given.end() ? std::vector<std::string>{} : found->second;
}

std::optional<std::int64_t> Arguments::integer(std::string_view name, std::int64_t low, std::int64_t high) const {
  const auto text = value(name);
  if (!text) return std::nullopt;
  return within(parse_integer(*text, name), low, high, name, *text);
}

std::optional<double> Arguments::number(std::string_view name, double low, double high) const {
  const auto text = value(name);
  if (!text) return std::nullopt;
  return within(parse_number(*text, name), low, high, name, *text);
}

void Arguments::refuse_unread() const {
  for (const auto& [name, values] : given) {
    if (asked_.contains(name)) continue;
    const std::vector<std::string> known{asked_.begin(), asked_.end()};
    const auto nearest = nearest_word(name, known);
    throw InputError{"", printable(name), "is no option of this call",
                     nearest ? fmt::format("did you mean {}?", *nearest) : "see the --help of the same command"};
  }
}

}  // namespace spillway::library
