// Values with more than one spelling: hot keys, storage levels, task times and the sizes of partitions.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <limits>
#include <numeric>

#include "model/partitioning/size_distribution.h"
#include "tools/scenario/forms/tables.h"

namespace spillway::scenario {

static void describe(Form& form, SeenIn& seen) {
  form.required("of", seen.of, kPositiveInt);
  form.required("partition", seen.partition, between(0, static_cast<double>(seen.of - 1)));
}

namespace {

/// The levels of org.apache.spark.storage.StorageLevel, and the one name that only PySpark has.
constexpr auto kLevelNames = std::to_array<std::string_view>(
    {"memory_and_disk", "memory_and_disk_2", "memory_and_disk_ser", "memory_and_disk_ser_2", "memory_only",
     "memory_only_2", "memory_only_ser", "memory_only_ser_2", "disk_only", "disk_only_2", "disk_only_3", "off_heap",
     "memory_and_disk_deser"});

StorageLevel level_named(std::string_view name) {
  if (name == "off_heap") return {.serialized = true, .off_heap = true};
  const bool memory = name.starts_with("memory");
  return {.memory = memory,
          .disk = !name.starts_with("memory_only"),
          .serialized = !memory || name.find("_ser") != std::string_view::npos,
          .replicas = std::isdigit(name.back()) != 0 ? name.back() - '0' : 1};
}

KeyIdentity read_key_value(Json value, std::optional<Json> type) {
  constexpr std::array<std::string_view, 3> kTypes{"int", "long", "string"};
  const std::string_view implied = value.is(JsonKind::string) ? "string" : "long";
  const std::string_view wanted = type ? kTypes.at(type->choice(kTypes)) : implied;
  if (value.is(JsonKind::null)) return NullKey{};
  if (wanted == "string") return std::string{value.text()};
  if (wanted == "int") return decoded<int>(value, between(-kMaxInt - 1, kMaxInt));
  return value.integer(std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max());
}

void read_hot_key(JsonObject& object, HotKey& key) {
  object = {object.json(), {"share", "bytes", "rows", "value", "type", "seen_in"}};
  constexpr std::array<std::string_view, 3> kAmounts{"share", "bytes", "rows"};
  const std::optional<Json> amount = at_most_one(object, kAmounts);
  const std::optional<Json> value = object.json().find("value");  // null is a value here
  const std::optional<Json> type = object.get("type");
  const std::optional<Json> seen = object.get("seen_in");
  if (!amount) object.json().fail("a hot key needs its size", R"(add "share", "bytes" or "rows")");
  if (amount->key() == "share") decode(*amount, key.share, kFraction);
  if (type && !value) type->fail("a type needs a value", R"(add "value", or remove "type")");
  if (seen && value) seen->fail(R"(it cannot stand beside "value")", "keep one of the two");
  if (value) key.identity = read_key_value(*value, type);
  if (seen) key.identity = decoded<SeenIn>(*seen);
}

}  // namespace

static void describe(Form& form, StorageLevel& level) {
  constexpr double kMaxReplicas = 39;  // StorageLevel asserts it
  form.field("memory", level, &StorageLevel::memory);
  form.field("disk", level, &StorageLevel::disk);
  form.field("serialized", level, &StorageLevel::serialized);
  form.field("off_heap", level, &StorageLevel::off_heap);
  form.field("replicas", level, &StorageLevel::replicas, between(1, kMaxReplicas));
}

void describe(Form& form, TaskTime& time) {
  form.field("fixed", time, &TaskTime::fixed_seconds, kSeconds);
  form.field("mean", time, &TaskTime::mean_seconds, kSeconds);
  form.field("per_million_rows", time, &TaskTime::seconds_per_million_rows, {Unit::seconds});
  form.field("per_gib", time, &TaskTime::seconds_per_gib, {Unit::seconds});
  form.field("warm_up", time, &TaskTime::warm_up_seconds, kSeconds);
  form.field("spread", time, &TaskTime::spread, between(0, 10));
  form.field("per_spilled_gib", time, &TaskTime::spill_seconds_per_gib, {Unit::seconds});
  constexpr Rule kSomeBytes{Unit::bytes, 1};
  form.field("core_share", time, &TaskTime::core_share, between(0, 1));
  form.field("gc_share", time, &TaskTime::gc_share, between(0, 1));
  form.field("heap_per_slot", time, &TaskTime::heap_per_slot, kSomeBytes);
  form.field("machine_cores", time, &TaskTime::machine_cores, between(0.01, 1e6));
  form.field("disk_speed", time, &TaskTime::disk_speed, kSomeBytes);
  form.field("network_speed", time, &TaskTime::network_speed, kSomeBytes);
}

void describe(Form& form, HotKey& key) {
  if (form.in() != nullptr) return read_hot_key(*form.in(), key);
  JsonValue& out = *form.out();
  out.set("share", encode(key.share, kFraction));
  if (std::holds_alternative<NullKey>(key.identity)) out.set("value", JsonValue{});
  if (const auto* small = std::get_if<std::int32_t>(&key.identity)) out.set("value", *small).set("type", "int");
  if (const auto* large = std::get_if<std::int64_t>(&key.identity)) out.set("value", *large);
  if (const auto* text = std::get_if<std::string>(&key.identity)) out.set("value", *text);
  if (const auto* seen = std::get_if<SeenIn>(&key.identity)) out.set("seen_in", encode(*seen, {}));
}

void decode(Json json, StorageLevel& level, const Rule& /*rule*/) {
  if (json.is(JsonKind::object)) decode<StorageLevel>(json, level, {});
  if (!json.is(JsonKind::object)) level = level_named(kLevelNames.at(json.choice(kLevelNames)));
  if (!level.memory && !level.disk && !level.off_heap)
    json.fail("this level stores nothing", "allow memory or disk, or remove the cache");
}

JsonValue encode(const StorageLevel& level, const Rule& /*rule*/) {
  const auto* const found = std::ranges::find(kLevelNames, level, level_named);
  if (found == kLevelNames.end()) return encode<StorageLevel>(level, {});
  std::string name{*found};
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  return name;
}

void decode(Json json, TaskTime& time, const Rule& /*rule*/) {
  if (json.is(JsonKind::object)) return decode<TaskTime>(json, time, {});
  decode(json, time.mean_seconds, kSeconds);
}

static void describe(Form& /*form*/, EqualSizes& /*sizes*/) {}
static void describe(Form& form, NormalSizes& sizes) { form.always("cv", sizes.cv, between(0, 100)); }
static void describe(Form& form, LognormalSizes& sizes) { form.always("sigma", sizes.sigma, between(0, 10)); }
static void describe(Form& form, ParetoSizes& sizes) { form.always("alpha", sizes.alpha, between(0.1, 1000)); }

static void describe(Form& form, UniformSizes& sizes) {
  form.always("low", sizes.low, kSize);
  form.always("high", sizes.high, kWidth);
  if (form.in() != nullptr && sizes.low > sizes.high) {
    form.in()->json().fail(fmt::format("low, {}, is above high, {}", sizes.low, sizes.high), "give both, rising");
  }
}

static void describe(Form& form, HistogramSizes::Bin& bin) {
  form.required("low", bin.low, kSize);
  form.required("high", bin.high, {Unit::bytes, bin.low});
  form.required("count", bin.count);
}

static void decode(Json json, HistogramSizes& sizes, const Rule& rule) {
  decode(json, sizes.bins, rule);
  if (std::ranges::any_of(sizes.bins, [](const HistogramSizes::Bin& bin) { return bin.count > 0; })) return;
  json.fail("the histogram is empty", R"(add a bin such as {"low": "1m", "high": "9m", "count": 20})");
}
static JsonValue encode(const HistogramSizes& sizes, const Rule& rule) { return encode(sizes.bins, rule); }

static void decode(Json json, ListedSizes& listed, const Rule& /*rule*/) {
  if (json.elements().empty()) json.fail("the list is empty", "write one size for each partition");
  decode(json, listed.sizes, kSize);
}
static JsonValue encode(const ListedSizes& listed, const Rule& /*rule*/) { return encode(listed.sizes, kCount); }

/// The columns of the summary on the Spark UI's stage page.
constexpr std::array kUiQuantiles{0.0, 0.25, 0.5, 0.75, 1.0};

static void decode(Json json, QuantileSizes& sizes, const Rule& /*rule*/) {
  const std::string fix = "write [min, 25th, median, 75th, max], or pairs of [quantile, size] from 0 to 1";
  auto& points = sizes.points;
  for (const Json element : json.elements()) {
    const bool pair = element.is(JsonKind::array) && element.size() == 2;
    if (!pair && json.size() != kUiQuantiles.size()) json.fail(json.shown() + " is not the Spark UI's five", fix);
    const double quantile = pair ? element.elements()[0].fraction() : kUiQuantiles.at(points.size());
    const auto size = decoded<double>(pair ? element.elements()[1] : element, kSize);
    if (!points.empty() && (quantile < points.back().first || size < points.back().second))
      element.fail("it is below the one before it", fix);
    points.emplace_back(quantile, size);
  }
  if (points.empty() || points.front().first != 0 || points.back().first != 1)
    json.fail("the quantiles do not run from 0 to 1", fix);
}

static JsonValue encode(const QuantileSizes& sizes, const Rule& /*rule*/) {
  const bool usual = std::ranges::equal(sizes.points, kUiQuantiles, {}, &std::pair<double, double>::first);
  return json_array(sizes.points, [&](const auto& point) {
    return usual ? JsonValue{point.second} : JsonValue::array({point.first, point.second});
  });
}

namespace {

/// In the order of the kinds of Sizes.
constexpr std::array<std::string_view, std::variant_size_v<Sizes>> kSizesKeys{
    "equal", "uniform", "normal", "lognormal", "pareto", "histogram", "quantiles", "list"};

template <typename... Kinds>
void read_distribution(Json json, std::variant<Kinds...>& sizes) {
  const auto* key = kSizesKeys.data();
  ((json.key() == *key++ ? decode(json, sizes.template emplace<Kinds>(), kCount) : void()), ...);
}

JsonValue write_distribution(const Sizes& sizes) {
  const JsonValue fields = std::visit([](const auto& kind) { return encode(kind, kCount); }, sizes);
  return JsonValue::object({{kSizesKeys.at(sizes.index()), fields}});
}

/// Also reads the `count` in it, when there is a place for one.
Sizes read_sizes(Json json, std::int64_t* count) {
  if (json.is(JsonKind::array)) return decoded<ListedSizes>(json);
  Sizes sizes = EqualSizes{};
  if (json.is(JsonKind::string) && json.choice(std::span{kSizesKeys}.first(1)) == 0) return sizes;
  JsonObject object{json};
  const std::optional<Json> kind = at_most_one(object, kSizesKeys);
  if (count != nullptr) Form{object}.always("count", *count, between(0, kMaxInt));
  // Only a total depends on this, which the reader of volumes finds.
  if (const auto compressed = object.get("compressed")) decoded<bool>(*compressed);
  object.finish();
  if (kind) read_distribution(*kind, sizes);
  return sizes;
}

std::int64_t listed_count(const Sizes& sizes) {
  const auto* const listed = std::get_if<ListedSizes>(&sizes);
  return listed == nullptr ? 0 : std::ssize(listed->sizes);
}

}  // namespace

void decode(Json json, Sizes& sizes, const Rule& /*rule*/) { sizes = read_sizes(json, nullptr); }

JsonValue encode(const Sizes& sizes, const Rule& /*rule*/) {
  return listed_count(sizes) > 0 ? encode(std::get<ListedSizes>(sizes), kCount) : write_distribution(sizes);
}

void decode(Json json, KnownSizes& known, const Rule& /*rule*/) {
  known.sizes = read_sizes(json, &known.count);
  settle_count(json, known.sizes, known.count);
}

JsonValue encode(const KnownSizes& known, const Rule& rule) {
  if (known.count == listed_count(known.sizes)) return encode(known.sizes, rule);
  return write_distribution(known.sizes).set("count", known.count);
}

std::optional<double> total_of(const Sizes& sizes, std::int64_t count) {
  if (const auto* const listed = std::get_if<ListedSizes>(&sizes)) {
    return std::accumulate(listed->sizes.begin(), listed->sizes.end(), 0.0);
  }
  const auto* const quantiles = std::get_if<QuantileSizes>(&sizes);
  if (quantiles == nullptr || count == 0) return std::nullopt;
  // The simulator's own reading of the quantiles, so that its largest task is the stated maximum.
  constexpr std::int64_t kMostSamples = 1000;
  const std::vector<double> samples = stratified_sizes(sizes, static_cast<std::size_t>(std::min(count, kMostSamples)));
  if (count == 1) return samples.back();
  const double others = std::accumulate(samples.begin(), samples.end() - 1, 0.0);
  return samples.back() + (others * static_cast<double>(count - 1) / static_cast<double>(samples.size() - 1));
}

bool settle_count(Json json, const Sizes& sizes, std::int64_t& count) {
  const std::int64_t listed = listed_count(sizes);
  if (listed > 0 && !json.get("count")) count = listed;
  if (listed == 0 || count == 0 || listed == count) return listed > 0 || json.get("count");
  json.fail(fmt::format("{} sizes are listed for a count of {}", listed, count), R"(list them all, or remove "count")");
}

}  // namespace spillway::scenario
