#include "tools/eventlog/json.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "model/config/input_error.h"
#include "tools/eventlog/text.h"

namespace spillway::eventlog {

static_assert(JsonParser::kPadding >= simdjson::SIMDJSON_PADDING);

struct JsonAccess {
  static Json wrap(simdjson::dom::element element) {
    Json json;
    if (!element.is_null()) json.element_ = std::bit_cast<decltype(json.element_)>(element);
    return json;
  }

  template <typename Value>
  static bool get(const Json& json, Value& value) {
    return json && std::bit_cast<simdjson::dom::element>(json.element_).get(value) == simdjson::SUCCESS;
  }
};

Json Json::operator[](std::string_view key) const {
  simdjson::dom::object object;
  simdjson::dom::element value;
  if (!JsonAccess::get(*this, object) || object.at_key(key).get(value) != simdjson::SUCCESS) return {};
  return JsonAccess::wrap(value);
}

std::string_view Json::text() const {
  std::string_view value;
  return JsonAccess::get(*this, value) ? value : "";
}

bool Json::flag() const {
  bool value = false;
  return JsonAccess::get(*this, value) && value;
}

bool Json::is_array() const {
  simdjson::dom::array array;
  return JsonAccess::get(*this, array);
}

std::optional<std::int64_t> Json::integer() const {
  if (std::int64_t value = 0; JsonAccess::get(*this, value)) return value;
  constexpr double kLargest = 0x1p62;
  if (double value = 0; JsonAccess::get(*this, value)) {
    return static_cast<std::int64_t>(std::clamp(value, -kLargest, kLargest));
  }
  return whole_number(text());
}

int Json::small() const {
  // One is left over, so that a count can follow the highest index.
  return static_cast<int>(std::clamp<std::int64_t>(integer().value_or(0), 0, std::numeric_limits<int>::max() - 1));
}

std::int64_t Json::count() const {
  const std::int64_t value = integer().value_or(0);
  if (value > kMaxBytes.count()) {
    throw InputError{"", "", fmt::format("{} is above the limit for sizes and times, 1 EiB or 2^60", value),
                     "supply the log as Spark wrote it"};
  }
  return std::max<std::int64_t>(value, 0);
}

std::vector<Json> Json::items() const {
  std::vector<Json> all;
  for_each_item([&](Json item) { all.push_back(item); });
  return all;
}

std::vector<int> Json::small_items() const {
  std::vector<int> all;
  for_each_item([&](Json item) { all.push_back(item.small()); });
  return all;
}

void Json::for_each_item(const std::function<void(Json)>& visit) const {
  simdjson::dom::array array;
  if (!JsonAccess::get(*this, array)) return;
  for (const simdjson::dom::element item : array) visit(JsonAccess::wrap(item));
}

void Json::for_each_field(const std::function<void(std::string_view, Json)>& visit) const {
  simdjson::dom::object object;
  if (!JsonAccess::get(*this, object)) return;
  for (const auto field : object) visit(field.key, JsonAccess::wrap(field.value));
}

struct JsonParser::State {
  /// A join adds up to 16 levels to a plan, which is later walked by recursion.
  static constexpr std::size_t kMaxDepth = 8192;

  simdjson::error_code parse(std::string_view text, bool copy, simdjson::dom::element& root) {
    if (parser.capacity() == 0 || text.size() > parser.capacity()) {
      // The buffers take 14 times the text's size in address space, so the old ones go first.
      parser = simdjson::dom::parser{};
      const auto error = parser.allocate(text.size() + simdjson::SIMDJSON_PADDING, kMaxDepth + 1);
      if (error != simdjson::SUCCESS) return error;
    }
    return parser.parse(text.data(), text.size(), copy).get(root);
  }

  Json read(std::string_view text, bool copy) {
    simdjson::dom::element root;
    simdjson::error_code error = parse(text, copy, root);
    if (error == simdjson::UTF8_ERROR) {
      // Before 3.0, Spark wrote in the driver's charset and did not say which. No figure depends on such letters.
      std::string ascii{text};
      std::ranges::replace_if(ascii, [](char byte) { return static_cast<unsigned char>(byte) >= 0x80; }, '?');
      error = parse(ascii, true, root);
    }
    if (error == simdjson::MEMALLOC) throw std::bad_alloc{};
    if (error == simdjson::DEPTH_ERROR) {
      throw InputError{"", "", fmt::format("the JSON is nested deeper than the limit of {} levels", kMaxDepth),
                       "if it is a query plan, cut the query in two with a checkpoint or a table, and log that run"};
    }
    return error == simdjson::SUCCESS ? JsonAccess::wrap(root) : Json{};
  }

  simdjson::dom::parser parser;
};

JsonParser::JsonParser() : state_{std::make_unique<State>()} {}
JsonParser::~JsonParser() = default;
Json JsonParser::parse(std::string_view text) { return text.empty() ? Json{} : state_->read(text, true); }
Json JsonParser::parse_padded(std::string_view text) { return state_->read(text, false); }

}  // namespace spillway::eventlog
