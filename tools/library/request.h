#pragma once

#include <spillway/spillway.h>

#include <functional>
#include <set>

#include "model/cluster/simulate.h"
#include "model/config/input_error.h"
#include "tools/eventlog/read_log.h"
#include "tools/input/changes.h"
#include "tools/planning/parallel.h"
#include "tools/planning/recommend/goal.h"

namespace spillway::library {

/// The options of one call and what they mean, for the program, the library and Python alike. Flags go by their long
/// names. Every function throws InputError for a bad value.
class Request {
 public:
  explicit Request(const Options& options);

  [[nodiscard]] std::vector<std::string> values(std::string_view flag) const;
  /// The last one that was given.
  [[nodiscard]] std::optional<std::string> value(std::string_view flag) const;
  [[nodiscard]] bool has(std::string_view flag) const { return !values(flag).empty(); }
  [[nodiscard]] std::optional<int> integer(std::string_view flag, int low, int high) const;
  [[nodiscard]] std::optional<double> duration(std::string_view flag) const;
  [[nodiscard]] const Options& options() const { return options_; }

  /// Refuses a flag that was given and that nothing has asked for, unless it will be read `later`.
  void refuse_unread(std::initializer_list<std::string> later = {}) const;

  /// Reads the properties file, if there is one, so ask once.
  [[nodiscard]] input::Changes changes() const { return input::Changes{std::bind_front(&Request::values, this)}; }
  [[nodiscard]] planning::Goal goal() const;
  [[nodiscard]] std::optional<double> max_scale() const;
  // These three report to the monitor, and throw Cancelled when it says so.
  [[nodiscard]] eventlog::ReadOptions reading() const;
  [[nodiscard]] SimulationOptions simulation() const;
  [[nodiscard]] planning::ReportProgress progress() const;

 private:
  Options options_;  ///< its settings, scale, trials and threads are also among its flags
  std::function<void()> checkpoint_;
  mutable std::set<std::string, std::less<>> asked_;
};

/// What `body` returns. Its InputError becomes the public Error.
template <typename Body>
auto with_public_errors(const Body& body) {
  try {
    return body();
  } catch (const InputError& error) {
    throw Error{error.what(), error.fix()};
  }
}

}  // namespace spillway::library
