#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_set>

#include "tools/eventlog/json.h"
#include "tools/eventlog/run_builder.h"

namespace spillway::eventlog {

/// Reads the events of Spark's JsonProtocol, from 1.5 to 4.1. Unknown events and fields are passed over.
class EventReader {
 public:
  explicit EventReader(RunBuilder& builder) : builder_{builder}, run_{builder.run()} {}

  /// Returns false for a line that is not an event. JsonParser::kPadding readable bytes must follow the line.
  bool read(std::string_view line);

  /// Empty where the application has no attempts.
  [[nodiscard]] const std::string& attempt() const { return attempt_; }
  /// How many events were passed over because the log holds them twice.
  [[nodiscard]] std::int64_t repeats() const { return repeats_; }

 private:
  /// Finds the stretches that a log holds twice, as when it was appended to itself or its parts overlap. Spark may
  /// write some events twice alike, such as a block's update. So a stretch starts only at an event that happens once,
  /// and ends at the first line that is new.
  bool is_repeat(std::string_view line, std::string_view type);

  void log_start(Json event);
  void application_start(Json event);
  void application_end(Json event);
  void environment(Json event);
  void resource_profile(Json event);
  void executor_added(Json event);
  void executor_removed(Json event);
  void block_manager_added(Json event);
  void block_updated(Json event);
  void unpersist(Json event);
  void job_start(Json event);
  void job_end(Json event);
  void stage_submitted(Json event);
  void stage_completed(Json event);
  void stage_peaks(Json event);
  void heartbeat(Json event);
  void stream_end(Json event);

  void describe_stage(ObservedStage& stage, Json info);
  ObservedStage& running_stage(Json info);
  std::string scope_name(Json scope);
  std::optional<Millis> time(Json stamp) { return builder_.time(stamp.integer()); }

  RunBuilder& builder_;
  ObservedRun& run_;
  JsonParser parser_;
  JsonParser scope_parser_;
  std::map<int, int> job_of_stage_;
  std::string attempt_;
  std::unordered_set<std::uint64_t> seen_;  ///< a hash of each line
  bool repeating_ = false;
  std::int64_t repeats_ = 0;
};

void read_task_end(RunBuilder& builder, Json event);

}  // namespace spillway::eventlog
