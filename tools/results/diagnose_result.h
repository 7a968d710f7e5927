#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/config/settings_form.h"
#include "tools/results/observed.h"
#include "tools/results/shape_result.h"

namespace spillway::results {

/// One thing that a log or a pasted message shows. It quotes only phrases that Spillway knows, so it holds no secret.
struct Sign {
  std::string code;
  std::string
      clue;  ///< "certain", "likely" or "possible" of memory, else "limit", "unrelated", "unknown" or "aftermath"
  std::string evidence;
  std::string meaning;
  std::optional<int> stage;  ///< Spark's id
  int tasks = 0;
  // The sizes that the message states.
  std::optional<Bytes> used;
  std::optional<Bytes> limit;
  std::optional<Bytes> wanted;
  // Where and when a log first shows it; empty where it does not say.
  std::string executor;
  std::string host;
  std::string time;  ///< ISO 8601, in UTC
};

/// The memory failure that the signs show, or without signs the one that the replay predicts.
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

/// A remark on a run, such as where it spills or what to log.
struct Finding {
  std::string code;
  std::optional<int> stage;
  std::string message;
};

struct DiagnoseResult {
  std::string name;
  Cluster cluster;
  SettingsForm form = SettingsForm::unknown;
  Prediction prediction;  ///< of the job as it is
  std::optional<Observed> observed;
  std::vector<Sign> signs;  ///< the most telling first
  std::optional<Cause> cause;
  std::optional<Fix> fix;  ///< for the cause, else for spill
  std::vector<ShapeResult> alternatives;
  std::vector<ShapeResult> will_not_help;
  std::vector<Finding> findings;
};

}  // namespace spillway::results
