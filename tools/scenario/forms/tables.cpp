#include "tools/scenario/forms/tables.h"

#include "model/workload/row_width.h"

namespace spillway::scenario {
namespace {

Rule rule_for(Resource resource) {
  constexpr Rule kSignedSize{Unit::bytes, -kMaxCount, kMaxCount};
  const ResourceTraits::Unit unit = traits_of(resource).unit;
  const bool may_be_less = resource == Resource::executor_native || resource == Resource::python_worker;
  if (unit == ResourceTraits::Unit::bytes) return may_be_less ? kSignedSize : kSize;
  return unit == ResourceTraits::Unit::factor ? kFactor : kFraction;
}

/// Those of a stage, or of the whole job, under `residuals`. Files of 0.1 and 0.2 have six of them as keys beside it.
void describe_residuals(Form& form, Residuals& residuals, bool of_stage) {
  constexpr auto kEarlierKeys =
      std::to_array<std::pair<std::string_view, Resource>>({{"untracked_heap_factor", Resource::untracked_heap},
                                                            {"unseen_heap_bytes", Resource::user_objects},
                                                            {"driver_heap_factor", Resource::driver_heap},
                                                            {"extra_native_bytes", Resource::executor_native},
                                                            {"resident_heap_bytes", Resource::resident_heap},
                                                            {"tolerated_bytes", Resource::container_limit}});
  if (form.out() != nullptr) {
    JsonValue written = JsonValue::object();
    for (const auto& [resource, value] : residuals)
      written.set(traits_of(resource).name, encode(value, rule_for(resource)));
    if (!residuals.empty()) form.out()->set("residuals", std::move(written));
    return;
  }
  const auto read = [&](JsonObject& object, std::string_view key, Resource resource) {
    if (const auto json = is_of_stage(resource) == of_stage ? object.get(key) : std::nullopt)
      add_residual(residuals, resource, decoded<Estimate>(*json, rule_for(resource)));
  };
  for (const auto& [key, resource] : kEarlierKeys) read(*form.in(), key, resource);
  if (const auto json = form.in()->get("residuals")) {
    JsonObject object{*json};
    for (std::size_t each = 0; each < kResources.size(); ++each)
      read(object, kResources.at(each).name, static_cast<Resource>(each));
    object.finish();
  }
}

}  // namespace

// Found by argument-dependent lookup, which does not see into an unnamed namespace.
static void describe(Form& form, Evidence& evidence) {
  if (form.in() != nullptr) form.in()->get("untracked_heap_factor");  // read_workload gives it to every stage
  describe_residuals(form, evidence.residuals, false);
  form.field("spark_storage_bytes", evidence, &Evidence::spark_storage_bytes, kSize);
  form.field("planned_with", evidence, &Evidence::planned_with);
  form.field("inconclusive", evidence, &Evidence::inconclusive);
}

void describe(Form& form, Volume& volume) {
  if (form.out() != nullptr) form.out()->set("rows", volume.rows).set("row_bytes", encode(volume.row_bytes, kWidth));
  form.field("scaling", volume, &Volume::scaling);
  form.field("source", volume, &Volume::source);
}

void describe(Form& form, Stage& stage) {
  form.field("call_site", stage, &Stage::call_site);
  form.field("tables", stage, &Stage::tables);
  form.field("driver_seconds", stage, &Stage::driver_seconds, kSeconds);
  form.field("task_seconds", stage, &Stage::time);
  form.field("profile", stage, &Stage::profile);
  describe_residuals(form, stage.residuals, true);
  form.field("unexplained", stage, &Stage::unexplained);
}

void describe(Form& form, Workload& workload) {
  form.field("executor_start_seconds", workload, &Workload::executor_start_seconds, kSeconds);
  form.field("closing_seconds", workload, &Workload::closing_seconds, kSeconds);
  form.field("evidence", workload, &Workload::evidence);
}

void describe_kind(Form& form, OperatorKind& kind) {
  const auto describe_fields = [&]<typename Kind>(Kind& fields) {
    if constexpr (Described<Kind>) describe(form, fields);
  };
  std::visit(describe_fields, kind);
}

void describe(Form& form, Operator& op) {
  form.field("rows", op, &Operator::rows);
  form.field("row_bytes", op, &Operator::row_bytes, kWidth);
  if (form.in() != nullptr) op.row_bytes = read_row_width(*form.in());  // or from its columns
  form.field("spill_compression", op, &Operator::spill_compression, kCompression);
}

std::string usual_dataset_name(const Stage& stage) {
  constexpr std::size_t kLongestName = 200;
  return stage.name.size() <= kLongestName ? stage.name : "";
}

std::optional<Estimate> read_row_width(JsonObject& object) {
  constexpr std::array<std::string_view, 2> kKeys{"row_bytes", "columns"};
  const std::optional<Json> json = at_most_one(object, kKeys);
  if (!json) return std::nullopt;
  if (json->key() == "row_bytes") return decoded<Estimate>(*json, kWidth);
  const auto types = decoded<std::vector<std::string>>(*json);
  const double width = json->blame([&] { return Bytes::checked(row_width(types)).real(); });
  if (width == 0) json->fail("a row without columns has no width", "list its types, such as long and string(20)");
  return width;
}

}  // namespace spillway::scenario
