#include "tools/library/request.h"

#include <fmt/format.h>

#include <atomic>

#include "tools/report/document/text.h"

namespace spillway::library {
namespace {

template <typename Number>
Number member_within(const char* name, Number value, Number low, Number high) {
  if (value >= low && value <= high) return value;
  throw InputError{"", name, fmt::format("{} is not between {} and {}", value, low, high),
                   "set a value in that range, or leave the default"};
}

}  // namespace

Request::Request(const Options& options)
    : options_{options},
      checkpoint_{[cancelled = options.monitor.cancelled, stopped = std::make_shared<std::atomic<bool>>()] {
        if (cancelled && cancelled()) *stopped = true;
        if (*stopped) throw Cancelled{};
      }} {
  for (const auto& [name, value] : options.flags) arguments_.given[name].push_back(value);
}

Request::Request(const LoadOptions& options)
    : Request{Options{.conf = options.conf, .flags = options.flags, .monitor = options.monitor}} {}

input::Changes Request::changes() const {
  input::ShapeFlags flags = shape_flags(arguments_);
  std::vector<std::string> assignments;
  for (const auto& [key, value] : options_.conf) assignments.push_back(fmt::format("{}={}", key, value));
  flags.conf.insert(flags.conf.begin(), assignments.begin(), assignments.end());
  return input::Changes{flags};
}

eventlog::ReadOptions Request::reading() const {
  eventlog::ReadOptions reading = read_options(arguments_);
  reading.checkpoint = checkpoint_;
  reading.progress = [report = progress()](const eventlog::ReadProgress& done) {
    report(fmt::format("Reading the log: {}{}", report::format_size(done.read),
                       done.total ? " of " + report::format_size(done.total) : ""));
  };
  return reading;
}

SimulationOptions Request::simulation() const {
  SimulationOptions defaults{.trials = member_within("trials", options_.trials, 0, kMaxTrials),
                             .seed = options_.seed,
                             .scale = member_within("scale", options_.scale, kLeastScale, kMostScale)};
  defaults.timeline = options_.timeline;
  defaults.checkpoint = checkpoint_;
  return simulation_options(arguments_, std::move(defaults),
                            member_within("threads", options_.threads, 0, kMaxThreads));
}

planning::ReportProgress Request::progress() const {
  return [checkpoint = checkpoint_, progress = options_.monitor.progress](std::string_view status) {
    checkpoint();
    if (progress) progress(status);
  };
}

}  // namespace spillway::library
