#include "tools/scenario/scenario.h"

#include <fmt/format.h>

#include <set>

#include "model/config/spelling.h"
#include "tools/scenario/forms/shape_form.h"
#include "tools/scenario/workload/draft.h"
#include "tools/scenario/workload/write_workload.h"

namespace spillway::scenario {
namespace {

/// Each named shape holds a copy of what it changes, so without this a small file could ask for any amount of memory.
constexpr Bytes kMaxShapeCopies = 512_MiB;

/// What an event log gave.
struct LoggedJob {
  Workload workload;
  Shape shape;
};

class ScenarioReader {
 public:
  explicit ScenarioReader(const JsonDocument& document) : root_{document.root()} { scenario_.document = document; }

  Scenario read(const std::filesystem::path& base_dir, std::optional<LoggedJob> logged) {
    read_format_version(root_);
    root_.get("$schema");
    root_.get("observed");  // for people to read
    const std::optional<Json> name = root_.get("name");
    for (const std::string_view key : {"cluster", "conf", "overrides"}) root_.get(key);
    const std::optional<Json> workload = root_.get("workload");
    const std::optional<Json> shapes = root_.get("shapes");
    const std::optional<Json> expect = root_.get("expect");
    root_.finish();

    if (name) scenario_.name = name->text();
    if (logged) scenario_.shape = std::move(logged->shape);
    read_own_shape(logged.has_value());
    if (logged) {
      scenario_.workload = canonical(std::move(logged->workload));
    } else if (workload && JsonObject{*workload}.get("event_log")) {
      read_event_logs(*workload, base_dir);
    } else if (workload) {
      scenario_.workload = read_workload(*workload, scenario_.shape.cluster.spark, scenario_.warnings);
      workload_json_ = workload;
    }
    if (expect) scenario_.expect = read_checked_expectations(*expect, scenario_.workload);
    if (shapes) {
      for (const Json shape : shapes->members()) scenario_.shapes.push_back(read_named_shape(shape));
    }
    std::set<std::string> given;
    std::erase_if(scenario_.warnings, [&](const std::string& warning) { return !given.insert(warning).second; });
    return std::move(scenario_);
  }

 private:
  void read_own_shape(bool over_log) {
    Shape& shape = scenario_.shape;
    if (const std::optional<Json> cluster = root_.get("cluster")) read_cluster(*cluster, shape.cluster);
    if (const std::optional<Json> conf = root_.get("conf"); conf && over_log) {
      read_overrides(*conf, shape);
    } else if (conf) {
      shape.conf = read_settings(*conf, shape.cluster.spark, scenario_.warnings);
    }
    if (const std::optional<Json> overrides = root_.get("overrides")) read_overrides(*overrides, shape);
    for (const auto& [key, value] : shape.conf) shape_size_ += entry_size(key, value);
    for (const auto& [key, value] : shape.overrides) shape_size_ += entry_size(key, value.value_or(""));
  }

  static Bytes entry_size(const std::string& key, const std::string& value) {
    return Bytes{sizeof(Settings::value_type)} + Bytes{std::ssize(key) + std::ssize(value)};
  }

  void read_overrides(Json json, Shape& shape) {
    for (auto& [key, value] : read_setting_changes(json, shape.cluster.spark, scenario_.warnings)) {
      shape.overrides[key] = std::move(value);
    }
  }

  void read_event_logs(Json workload, const std::filesystem::path& base_dir) {
    JsonObject object{workload};
    const Json paths = *object.get("event_log");
    object.finish();
    for (const Json path : paths.one_or_many()) {
      if (trim(path.text()).empty()) path.fail("the path is empty", "name the log, relative to this file");
      scenario_.event_logs.push_back(base_dir / path.text());
    }
    if (scenario_.event_logs.empty()) paths.fail("the list is empty", "name the log, relative to this file");
  }

  NamedShape read_named_shape(Json json) {
    JsonObject object{json};
    const std::optional<Json> cluster = object.get("cluster");
    const std::optional<Json> conf = object.get("conf");
    const std::optional<Json> stages = object.get("stages");
    const std::optional<Json> expect = object.get("expect");
    object.finish();

    count_copy(json, shape_size_);
    NamedShape named{.name = std::string{json.key()}, .shape = scenario_.shape};
    if (cluster) read_cluster(*cluster, named.shape.cluster);
    if (conf) read_overrides(*conf, named.shape);
    // The stages of a log are not known until lay_over_log.
    if (stages && scenario_.event_logs.empty())
      named.workload = read_changed_stages(*stages, named.shape.cluster.spark);
    if (expect) named.expect = read_checked_expectations(*expect, named.workload ? named.workload : scenario_.workload);
    return named;
  }

  Workload read_changed_stages(Json changes, SparkVersion version) {
    if (!scenario_.workload) changes.fail("the scenario has no stages to change", R"(add a "workload")");
    if (!workload_json_) {
      const std::string text = write_workload(*scenario_.workload).compact();
      logged_document_ = JsonDocument::parse(text, changes.where(), /*lines=*/false);
      workload_json_ = logged_document_->root();
    }
    count_copy(changes, workload_json_->footprint());
    Draft base;
    name_stages(*workload_json_->find("stages"), base);
    std::vector<JsonDocument::Patch> patches;
    for (const Json change : changes.members()) {
      static_cast<void>(change.members());
      for (const StageIndex stage : base.stages.find_by_key(change)) {
        count_copy(change, change.footprint());
        patches.push_back({base.stage_json[stage], change});
      }
    }
    const JsonDocument merged = JsonDocument::merge(*workload_json_, patches);
    try {
      return read_workload(merged.root(), version, scenario_.warnings);
    } catch (const InputError& error) {
      changes.fail(
          fmt::format("with these changes, {}{}{}", error.key(), error.key().empty() ? "" : ": ", error.problem()),
          error.fix());
    }
  }

  /// An expectation about a stage that is not there would pass unseen.
  Expectations read_checked_expectations(Json json, const std::optional<Workload>& workload) {
    Expectations expect = read_expectations(json);
    if (!workload || expect.stages.empty()) return expect;
    Directory stages{"stage"};
    for (StageIndex index = 0; index < workload->stages.size(); ++index) {
      const Stage& stage = workload->stages[index];
      count_copy(json, entry_size(stage.name, ""));
      stages.add_name(index, stage.name);
      stages.add_number(index, stage.id.value_or(static_cast<int>(index)));
    }
    for (const Json stage : json.find("stages")->members()) static_cast<void>(stages.find_by_key(stage));
    return expect;
  }

  void count_copy(Json json, Bytes size) {
    copied_ += size;
    if (copied_ > kMaxShapeCopies) {
      json.fail("the shapes are too much work: together they repeat more than 512 MiB of the scenario",
                "keep fewer shapes in one file");
    }
  }

  JsonObject root_;
  Scenario scenario_;
  std::optional<Json> workload_json_;
  std::optional<JsonDocument> logged_document_;  ///< a log's workload as a file would state it, for shapes to change
  Bytes shape_size_;
  Bytes copied_;
};

}  // namespace

Scenario parse_scenario(std::string_view text, const std::string& source, const std::filesystem::path& base_dir) {
  return ScenarioReader{JsonDocument::parse(text, source)}.read(base_dir, std::nullopt);
}

Scenario lay_over_log(const Scenario& scenario, Workload inferred, const Shape& logged) {
  Scenario complete = ScenarioReader{scenario.document.value()}.read({}, LoggedJob{std::move(inferred), logged});
  complete.event_logs = scenario.event_logs;
  return complete;
}

std::string write_scenario(const Workload& workload, const Shape& shape, const std::optional<std::string>& name) {
  JsonValue scenario = JsonValue::object();
  scenario.set("spillway", 1);
  if (name) scenario.set("name", *name);
  write_shape(shape, scenario);
  scenario.set("workload", write_workload(workload));
  return scenario.readable();
}

}  // namespace spillway::scenario
