#include "tools/library/request.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/report/document/text.h"

namespace spillway::library {
namespace {

constexpr int kMaxTrials = 10'000;
constexpr int kMaxThreads = 4096;
constexpr double kLeastScale = 1e-9;
constexpr double kMostScale = 1e12;
constexpr double kMaxTimeoutSeconds = 86'400;

template <typename T>
std::optional<T> if_given(const std::optional<std::string>& text, std::string_view flag, T low, T high) {
  return text ? std::optional{number_within(*text, flag, low, high)} : std::nullopt;
}

/// "20%" or 0.2. A bare number above 1 could be a percentage or a factor.
std::optional<double> share_option(const Request& request, const std::string& flag, double most) {
  const auto text = request.value(flag);
  if (!text) return std::nullopt;
  if (const auto share = share_in(*text); share >= 0 && share <= (contains(*text, "%") ? most : std::min(most, 1.0)))
    return share;
  throw InputError{"", flag, fmt::format("{} is not a percentage from 0% to {:g}%", quote(*text), most * 100),
                   "write it with its sign, such as 20%"};
}

/// X, NAME=X or NAME=fixed.
void read_scale(const std::string& given, SimulationOptions& options) {
  const std::size_t equals = given.find("://") == std::string::npos ? given.rfind('=') : std::string::npos;
  const std::string text = given.substr(equals + 1);
  const auto factor = [&] { return number_within(text, "--scale", kLeastScale, kMostScale); };
  if (equals == std::string::npos) {
    options.scale = factor();
  } else {
    const bool fixed = to_lower(trim(text)) == "fixed";
    options.table_scales[std::string{trim(given.substr(0, equals))}] = {.times = fixed ? 1 : factor(), .fixed = fixed};
  }
}

}  // namespace

Request::Request(const Options& options)
    : options_{options},
      checkpoint_{[cancelled = options.monitor.cancelled, stopped = std::make_shared<std::atomic<bool>>()] {
        if (cancelled && cancelled()) *stopped = true;
        if (*stopped) throw Cancelled{};
      }} {
  Flags members;
  for (const auto& [key, setting] : options.conf) members.emplace_back("--conf", fmt::format("{}={}", key, setting));
  if (options.scale != 1) members.emplace_back("--scale", fmt::to_string(options.scale));
  if (options.trials != 0) members.emplace_back("--trials", fmt::to_string(options.trials));
  if (options.threads != 0) members.emplace_back("--threads", fmt::to_string(options.threads));
  options_.flags.insert(options_.flags.begin(), members.begin(), members.end());
}

std::vector<std::string> Request::values(std::string_view flag) const {
  asked_.emplace(flag);
  std::vector<std::string> found;
  for (const auto& [name, text] : options_.flags) {
    if (name == flag) found.push_back(text);
  }
  return found;
}

std::optional<std::string> Request::value(std::string_view flag) const {
  const auto all = values(flag);
  return all.empty() ? std::nullopt : std::optional{all.back()};
}

std::optional<int> Request::integer(std::string_view flag, int low, int high) const {
  return std::optional<int>{if_given<std::int64_t>(value(flag), flag, low, high)};
}

std::optional<double> Request::duration(std::string_view flag) const {
  const auto text = value(flag);
  return text ? std::optional{parse_duration(*text, flag)} : std::nullopt;
}

void Request::refuse_unread(std::initializer_list<std::string> later) const {
  asked_.insert(later);
  for (const auto& [name, text] : options_.flags) {
    if (asked_.contains(name)) continue;
    const auto nearest = nearest_word(name, std::vector<std::string>{asked_.begin(), asked_.end()});
    throw InputError{"", printable(name), "is no option of this call",
                     nearest ? fmt::format("did you mean {}?", *nearest) : "see the --help of the same command"};
  }
}

planning::Goal Request::goal() const {
  planning::Goal wanted{.deadline = duration("--deadline"),
                        .margin = share_option(*this, "--margin", 0.9),
                        .growth = share_option(*this, "--growth", 1000).value_or(0),
                        .tune_fractions = has("--tune-fractions"),
                        .max_slowdown = share_option(*this, "--max-slowdown", 1000)};
  if (wanted.deadline.value_or(1) <= 0)
    throw InputError{"", "--deadline", "is no time at all", "write one such as 30m"};
  if (const auto text = value("--max-spill")) wanted.max_spill = parse_size(*text, "--max-spill");
  for (const auto& key : values("--keep")) wanted.keep.emplace_back(trim(key));
  if (const auto path = value("--node-types")) wanted.node_types = scenario::read_node_types(*path);
  for (auto& type : wanted.node_types) {
    if (!type.nodes) type.nodes = integer("--nodes", 1, 100'000);
  }
  return wanted;
}

std::optional<double> Request::max_scale() const {
  return if_given(value("--max-scale"), "--max-scale", simulation().scale, kMostScale);
}

eventlog::ReadOptions Request::reading() const {
  eventlog::ReadOptions how{.attempt = value("--attempt"), .checkpoint = checkpoint_};
  if (const auto seconds = duration("--timeout"))
    how.timeout = std::chrono::seconds{std::lround(std::clamp(*seconds, 1.0, kMaxTimeoutSeconds))};
  how.progress = [report = progress()](const eventlog::ReadProgress& done) {
    report(fmt::format("Reading the log: {}{}", report::format_size(done.read),
                       done.total ? " of " + report::format_size(done.total) : ""));
  };
  return how;
}

SimulationOptions Request::simulation() const {
  SimulationOptions how{.trials = integer("--trials", 1, kMaxTrials).value_or(0), .seed = options_.seed};
  if (const auto seed = if_given<std::int64_t>(value("--seed"), "--seed", 0, INT64_MAX))
    how.seed = static_cast<std::uint64_t>(*seed);
  for (const std::string& given : values("--scale")) read_scale(given, how);
  for (auto& [table, scale] : how.table_scales) scale.others = how.scale;
  how.max_work = if_given(value("--max-work"), "--max-work", 1.0, 1e18).value_or(how.max_work);
  how.timeline = options_.timeline;
  how.checkpoint = checkpoint_;
  how.for_each = planning::parallel_for_each(integer("--threads", 1, kMaxThreads).value_or(0));
  return how;
}

planning::ReportProgress Request::progress() const {
  return [checkpoint = checkpoint_, report = options_.monitor.progress](std::string_view status) {
    checkpoint();
    if (report) report(status);
  };
}

}  // namespace spillway::library
