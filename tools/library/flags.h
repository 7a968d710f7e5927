#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/cluster/simulate.h"
#include "tools/eventlog/read_log.h"
#include "tools/input/changes.h"
#include "tools/planning/recommend/goal.h"

// What the options mean, for the program, the library and Python alike.
namespace spillway::library {

/// A command line, by the options' long names. Sizes and durations are read from value() with model/config/units.h.
struct Arguments {
  std::vector<std::string> inputs;
  std::map<std::string, std::vector<std::string>, std::less<>> given;

  [[nodiscard]] bool has(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> values(std::string_view name) const;

  /// Both throw InputError for a value that is not between `low` and `high`.
  [[nodiscard]] std::optional<std::int64_t> integer(std::string_view name, std::int64_t low, std::int64_t high) const;
  [[nodiscard]] std::optional<double> number(std::string_view name, double low, double high) const;

  /// Throws InputError for an option that was given and that nothing has asked for.
  void refuse_unread() const;

 private:
  mutable std::set<std::string, std::less<>> asked_;
};

inline constexpr int kMaxTrials = 10'000;
inline constexpr int kMaxThreads = 4096;
inline constexpr double kLeastScale = 1e-9;
inline constexpr double kMostScale = 1e12;

/// A flag of spark-submit that stands for one setting.
struct SettingFlag {
  std::string_view name;
  std::string_view placeholder;
  std::string_view key;
};

inline constexpr std::array<SettingFlag, 8> kDedicatedFlags{{
    {"--executor-memory", "SIZE", "spark.executor.memory"},
    {"--executor-cores", "N", "spark.executor.cores"},
    {"--num-executors", "N", "spark.executor.instances"},
    {"--total-executor-cores", "N", "spark.cores.max"},
    {"--driver-memory", "SIZE", "spark.driver.memory"},
    {"--driver-cores", "N", "spark.driver.cores"},
    {"--master", "MASTER", "spark.master"},
    {"--deploy-mode", "MODE", "spark.submit.deployMode"},
}};

input::ShapeFlags shape_flags(const Arguments& arguments);
eventlog::ReadOptions read_options(const Arguments& arguments);
/// The flags over `options` and `threads`.
SimulationOptions simulation_options(const Arguments& arguments, SimulationOptions options = {}, int threads = 0);
planning::Goal goal_of(const Arguments& arguments);

}  // namespace spillway::library
