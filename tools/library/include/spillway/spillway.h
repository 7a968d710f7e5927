#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Spillway as a library. This is the one installed header.
namespace spillway {
inline namespace v1 {

/// Spark settings by their full keys.
using Conf = std::map<std::string, std::string>;
/// Settings to change. An absent value returns its key to Spark's default.
using ConfChanges = std::map<std::string, std::optional<std::string>, std::less<>>;
/// Options as the command line takes them, such as {"--deadline", "30m"}. A switch has an empty value.
using Flags = std::vector<std::pair<std::string, std::string>>;

/// Follows long work. Both functions are called often, and from several threads at once.
struct Monitor {
  std::function<void(std::string_view status)> progress;
  std::function<bool()> cancelled;  ///< once it returns true, the call throws Cancelled
};

struct LoadOptions {
  Conf conf;    ///< beats the input's settings, in every question
  Flags flags;  ///< those of settings, the cluster and event logs
  Monitor monitor;
};

struct Options {
  Conf conf;         ///< Spark settings, which beat those of the input
  double scale = 1;  ///< times the rows of every source
  int trials = 0;    ///< 0: by the size of the job
  std::uint64_t seed = 1;
  int threads = 0;        ///< changes the speed, never the result; 0: one for each core
  Flags flags;            ///< any of the command that asks the same question; they beat the members above
  bool timeline = false;  ///< keep one trial in detail, for the plots of Report::html and for a trace
  Monitor monitor;
};

/// An answer as its command prints it. Each form is rendered when it is asked for.
class Report {
 public:
  class Renderer;
  explicit Report(std::shared_ptr<const Renderer> renderer) : renderer_{std::move(renderer)} {}

  [[nodiscard]] std::string text(int columns = 110, bool colour = false) const;
  [[nodiscard]] std::string json() const;
  [[nodiscard]] std::string csv() const;
  /// One page that loads nothing.
  [[nodiscard]] std::string html() const;

 private:
  std::shared_ptr<const Renderer> renderer_;
};

/// A job on one shape. Figures are medians over the trials. One that is not known is absent, never zero.
struct Figures {
  struct Failure {
    std::string kind;          ///< such as "heap_oom"
    std::optional<int> stage;  ///< Spark's id, else the stage's position
    double probability = 0;    ///< the share of trials that fail
    std::string message;
  };

  std::string verdict;             ///< "fits", "spills", "at_risk", "fails" or "inconclusive"
  bool safe = false;               ///< it fits or spills
  std::optional<Failure> failure;  ///< when it is at risk or fails
  std::optional<std::int64_t> memory_spill_bytes;
  std::optional<std::int64_t> disk_spill_bytes;
  std::optional<double> seconds;
  std::optional<double> cost;  ///< needs a node's size and price
};

/// One shape among several.
struct ShapeFigures : Figures {
  std::string name;  ///< of the shape; in a recommendation, of its node type
  ConfChanges conf;
};

/// What every question gives.
struct Answer {
  Report report;
  std::vector<std::string> warnings;  ///< about the question's options
  std::vector<std::string> files;     ///< those that the question read
};

struct Run : Answer, Figures {
  std::function<std::string()> trace;  ///< the median trial for Perfetto; needs Options::timeline
};

struct Comparison : Answer {
  std::vector<ShapeFigures> shapes;
};

struct Recommendation : Answer {
  std::optional<ShapeFigures> best;
  std::optional<double> saving;    ///< a share of today's cost
  std::optional<double> slowdown;  ///< the best's time over today's, less 1
};

/// The smallest scale of the data at which each happens; absent when it does not within the search.
struct Headroom : Answer {
  std::optional<double> spills;
  std::optional<double> at_risk;
  std::optional<double> fails;
};

struct Diagnosis : Answer {
  std::optional<std::string> cause;  ///< the kind of failure
  std::optional<ShapeFigures> fix;
};

/// A job that is read and inferred once. Copies share it, and any number of threads may ask at once.
/// Every function throws Error for bad input, and Cancelled when its monitor says so.
class Job {
 public:
  /// `sources` is one scenario, or one or more event logs of the same job: paths, or addresses on a History Server.
  static Job load(const std::vector<std::string>& sources, const LoadOptions& options = {});
  /// The same for the text of a scenario. Paths in it start from the current folder.
  static Job parse(std::string_view scenario, const LoadOptions& options = {});

  [[nodiscard]] const std::string& name() const;
  /// About the input, such as a setting that Spark would ignore.
  [[nodiscard]] const std::vector<std::string>& warnings() const;
  /// Every file and folder that was read.
  [[nodiscard]] std::vector<std::string> files() const;

  /// Will it spill or fail on this shape?
  [[nodiscard]] Run run(const Options& options = {}) const;
  /// The grid of the flags {"--vary", "KEY=A,B,C"}, or else the scenario's named shapes.
  [[nodiscard]] Comparison compare(const Options& options = {}) const;
  /// The cheapest safe shape.
  [[nodiscard]] Recommendation recommend(const Options& options = {}) const;
  /// How far the data can grow.
  [[nodiscard]] Headroom headroom(const Options& options = {}) const;
  /// What killed or slowed the run, and the smallest fix.
  [[nodiscard]] Diagnosis diagnose(const Options& options = {}) const;

 private:
  struct Loaded;
  explicit Job(std::shared_ptr<const Loaded> loaded) : loaded_{std::move(loaded)} {}
  std::shared_ptr<const Loaded> loaded_;
};

struct Plan : Answer {
  struct Entry {
    std::string name;    ///< without dates and ids
    std::string input;   ///< its largest run
    std::string status;  ///< "planned", "kept", "inconclusive" or "unreadable"
    std::string node_type;
    ConfChanges conf;
  };

  std::vector<Entry> jobs;
  std::optional<double> cost_before;  ///< of one run of each job that finishes on both sides
  std::optional<double> cost_after;
  std::string policy;  ///< the plan as a policy file
};

/// Sizes a fleet: logs, scenarios, folders of them, or a History Server. Throws Error and Cancelled.
Plan plan(const std::vector<std::string>& inputs, const Options& options = {});

struct Capacity : Answer {
  struct Entry {
    std::string name;
    std::optional<double> finish_seconds;  ///< from midnight; absent if it waits for ever
    double on_time = 0;                    ///< the share of trials
    ConfChanges fix;                       ///< without which it would fail
  };

  std::string node_type;  ///< the best; empty for a node that flags describe
  int nodes = 0;          ///< given, or the fewest that meet the deadlines
  std::optional<double> cost;
  std::vector<Entry> jobs;  ///< by row of the calendar
  std::string calendar;     ///< as a CSV file to edit
};

/// Puts the inputs of `plan` on one cluster, with flags such as {"--calendar", FILE}. Throws as `plan` does.
Capacity capacity(const std::vector<std::string>& inputs, const Options& options = {});

struct FleetHeadroom : Answer {
  struct Entry {
    std::string name;
    std::optional<double> spills;  ///< as in Headroom
    std::optional<double> at_risk;
    std::optional<double> fails;
  };

  std::vector<Entry> jobs;  ///< the first to give way first
};

/// How far the data of each job's largest run can grow. It takes the inputs of `plan`, and throws as that does.
FleetHeadroom headroom(const std::vector<std::string>& inputs, const Options& options = {});

/// An error is the total miss over the real total within a job, averaged over jobs. Repeated runs are not in it.
struct Verification : Answer {
  int runs = 0;  ///< that were predicted
  std::optional<double> memory_error;
  std::optional<double> disk_error;
  std::optional<double> time_error;
  int wrong_safe = 0;       ///< real failures that were called safe
  int broken_promises = 0;  ///< jobs that adopted the plan, and failed or broke its promise
};

/// Predicts each logged run from the job's earlier ones. With the flag {"--plan", FILE} it holds the runs against the
/// JSON of a plan instead. It takes the inputs of `plan`, and throws as that does.
Verification verify(const std::vector<std::string>& inputs, const Options& options = {});

struct Result : Figures {
  std::vector<std::string> warnings;  ///< about the input and the options
  std::string json;                   ///< the whole result, as `spillway run --json` prints it
};

/// Job::load and Job::run in one call.
Result predict(const std::string& source, const Options& options = {});

/// Job::parse and Job::run in one call.
Result predict_text(std::string_view scenario, const Options& options = {});

/// Bad input, or a limit passed. `what()` names the file, the key and the value.
class Error : public std::runtime_error {
 public:
  Error(const std::string& message, const std::string& fix) : std::runtime_error{message}, fix_{fix} {}

  [[nodiscard]] const char* fix() const noexcept { return fix_.what(); }

 private:
  std::runtime_error fix_;  // unlike a string, it is copied without throwing
};

/// Monitor::cancelled returned true. The job can still be asked.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error{"cancelled"} {}
};

/// Such as "0.1.0".
std::string_view version();

}  // namespace v1
}  // namespace spillway
