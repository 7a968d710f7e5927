#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/shape.h"
#include "tools/eventlog/totals.h"
#include "tools/results/audit.h"
#include "tools/results/limits.h"
#include "tools/results/shape_result.h"
#include "tools/symptoms/symptoms.h"

// What the commands in tools/planning/commands.h return.
namespace spillway::results {

/// What a question was about.
struct Subject {
  std::string name;  ///< empty without an input
  Cluster cluster;   ///< as the settings leave it
  Overrides conf;
  double scale = 1;
  SettingsForm form = SettingsForm::unknown;
};

struct LayoutResult : Subject {
  Layout layout;
  /// The ways to divide a node among executors. Present when a node is given and no setting sizes an executor.
  std::optional<std::vector<std::pair<Overrides, Layout>>> cuts;
  std::vector<std::string> unmodelled;  ///< a sentence for each memory setting that the layout leaves out
  bool dynamic_allocation = false;
};

struct RunResult : Subject {
  Prediction prediction;
  std::optional<eventlog::RunTotals> observed;
  Audit audit;  ///< of the log
  std::map<std::string, double> table_scales;
  /// The log's own shape at scale 1. Absent when there is no log, or when `prediction` is that already.
  std::optional<Prediction> separate_replay;
  std::vector<Violation> violations;  ///< of the scenario's `expect`
  bool dynamic_allocation = false;

  [[nodiscard]] const Prediction& replayed() const { return separate_replay ? *separate_replay : prediction; }
};

/// The key of the axis that varies the data.
inline constexpr std::string_view kScaleAxis = "scale";

/// One setting and the values to try, as in `--vary KEY=A,B,C`.
struct GridAxis {
  std::string key;
  std::vector<std::string> values;
};

struct ComparedShape {
  ShapeResult result;
  std::vector<std::string> point;  ///< its value on each axis of the grid
  double scale = 1;
  Stranded stranded;
  std::vector<Violation> violations;  ///< of a named shape's `expect`
  // How two figures stand to the first shape's, if both finish: "same", "within_range", "lower" or "higher".
  std::optional<std::string_view> disk_spill;
  std::optional<std::string_view> seconds;
};

struct Comparison : Subject {
  std::vector<GridAxis> grid;         ///< empty for named shapes
  std::vector<ComparedShape> shapes;  ///< in a grid the last axis changes fastest
};

/// A shape, and the nodes that it runs on.
struct Offer {
  ShapeResult result;  ///< named after the node type, if there is one
  Node node;
  std::optional<int> nodes;  ///< that its executors and the driver take
  Overrides changes;         ///< what to paste: the part of `result.conf` that the job is not yet submitted with
};

/// A shape's figures over those of the input's own shape.
struct Distance {
  bool from_log = false;
  double slots = 1;
  double memory_per_slot = 1;  ///< heap and off-heap pool
  double partitions = 1;
};

struct Recommendation : Subject {
  Offer today;
  std::optional<Offer> best;
  std::string reason;            ///< why there is no best
  std::optional<Offer> closest;  ///< where there is no best: the shape that came nearest
  std::vector<Offer> frontier;   ///< the best, then shapes that are each faster and dearer than the last
  std::optional<Offer> slower;   ///< cheaper than the best, but slower than is allowed
  /// A share of today's cost; absent when today fails or is costed another way.
  std::optional<Ranged<double>> saving;
  std::optional<Ranged<double>> slowdown;  ///< the best's time over today's, less 1; absent when today fails
  std::optional<Distance> distance;        ///< of the best
  int shapes_tried = 0;
  std::vector<std::string> notes;
  std::string currency;  ///< of the node types
};

struct ScaledPrediction {
  double scale = 1;
  Prediction prediction;
};

inline std::optional<double> scale_of(const std::optional<ScaledPrediction>& edge) {
  return edge ? std::optional{edge->scale} : std::nullopt;
}

struct Headroom : Subject {
  ScaledPrediction today;
  std::vector<ScaledPrediction> steps;  ///< the scales that were walked, from the smallest
  // The smallest scale found at which each holds.
  std::optional<ScaledPrediction> spills;
  std::optional<ScaledPrediction> at_risk;  ///< or fails
  std::optional<ScaledPrediction> fails;
  std::optional<ScaledPrediction> inconclusive;
  std::optional<double> safe_up_to;  ///< every scale that was tried up to this one is safe
  std::string reason;                ///< why the search ended early or never began; else empty
};

struct FleetHeadroom {
  struct Job {
    std::string input;  ///< its largest run
    Headroom headroom;  ///< under the name that its runs share
  };
  std::vector<Job> jobs;  ///< the first to give way first
  std::vector<std::string> unreadable;
};

/// The memory failure that the evidence shows, or without any the one that the replay predicts.
struct Cause {
  FailureKind kind = FailureKind::heap_oom;
  std::optional<int> stage;  ///< Spark's id, else the stage's position
  std::string message;
  bool observed = false;      ///< false when it is only predicted
  bool replayed = false;      ///< the replay meets it too
  bool outside_heap = false;  ///< of a driver_oom: its container ran out
};

struct Fix {
  ShapeResult change;
  std::string confidence;     ///< "high", "medium" or "low"
  std::string basis;          ///< why it is that sure
  bool from_message = false;  ///< sized by the message's figures, as no replay meets the failure
};

/// A remark on a run, such as where it spills.
struct Finding {
  std::string code;
  std::optional<int> stage;
  std::string message;
};

struct DiagnoseResult : Subject {
  Prediction prediction;  ///< of the job as it is
  std::optional<eventlog::RunTotals> observed;
  std::vector<symptoms::Symptom> evidence;  ///< the most telling first
  std::optional<Cause> cause;
  std::optional<Fix> fix;  ///< for the cause, else for spill
  std::vector<ShapeResult> alternatives;
  std::vector<ShapeResult> will_not_help;
  std::vector<Finding> findings;
};

}  // namespace spillway::results
