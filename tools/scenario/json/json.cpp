#include "tools/scenario/json/json.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "model/config/spelling.h"
#include "model/config/units.h"

namespace spillway::scenario {

constexpr std::size_t kLongestWord = 200;  // beyond it, text in a message is cut and gets no suggestion

bool Json::is(JsonKind kind) const { return node_->kind == kind; }
std::string_view Json::key() const { return node_->parent == nullptr ? "" : node_->key; }
std::size_t Json::size() const { return node_->children.size(); }

Bytes Json::footprint() const {
  Bytes total = Bytes{sizeof(JsonNode)} + Bytes{std::ssize(key()) + std::ssize(node_->text)};
  for (const Json child : node_->children) total += child.footprint();
  return total;
}

std::string_view Json::text() const {
  if (is(JsonKind::null) || is(JsonKind::array) || is(JsonKind::object)) {
    fail(shown() + " is not a single value", "write one word, number or piece of text");
  }
  return node_->text;
}

std::optional<double> Json::as_number() const {
  if (!is(JsonKind::number) && !is(JsonKind::string)) return std::nullopt;
  return whole_text_as<double>(text());
}

double Json::number(double low, double high) const {
  const std::optional<double> value = as_number();
  if (!value) fail(shown() + " is not a number", "write one such as 1500, 0.25 or 3e9, with no unit or comma");
  if (*value < low) fail(fmt::format("{} is below {}", shown(), low), fmt::format("write at least {}", low));
  if (*value > high) fail(fmt::format("{} is above {}", shown(), high), fmt::format("write at most {}", high));
  return *value;
}

std::int64_t Json::integer(std::int64_t low, std::int64_t high) const {
  const double real = number();
  std::optional<std::int64_t> value = whole_number(text());
  if (!value && real == std::floor(real) && std::abs(real) < 0x1p63) value = static_cast<std::int64_t>(real);
  if (!value || *value < low || *value > high) {
    fail(fmt::format("{} is not a whole number from {} to {}", shown(), low, high), "write one in that range");
  }
  return *value;
}

Bytes Json::bytes() const {
  // A plain count is exact, even past the precision of a double.
  const std::int64_t count = whole_number(text()).value_or(-1);
  return count >= 0 && count <= kMaxBytes.count() ? Bytes{count} : blame([&] { return parse_size(text(), ""); });
}

double Json::fraction(double low, double high) const {
  if (const auto value = share_in(text()); value >= low && value <= high) return *value;
  fail(fmt::format("{} is not a fraction from {} to {}", shown(), low, high), R"(write 0.2 or "20%" for a fifth)");
}

std::size_t Json::choice(std::span<const std::string_view> names) const {
  std::string word = to_lower(trim(text()));
  std::ranges::replace_if(word, [](char letter) { return letter == '-' || letter == ' '; }, '_');
  const auto found = std::ranges::find(names, word);
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  fail(shown() + " is unknown", suggestion(word, names, fmt::format("write one of {}", fmt::join(names, ", "))));
}

Json::Range Json::elements() const {
  if (!is(JsonKind::array)) fail(shown() + " is not a list", "write its entries between [ and ]");
  return node_->children;
}

std::vector<Json> Json::one_or_many() const { return is(JsonKind::array) ? node_->children : std::vector{*this}; }

Json::Range Json::members() const {
  if (!is(JsonKind::object)) fail(shown() + " is not an object", R"(write {"key": value}, or {} for the defaults)");
  return node_->children;
}

std::optional<Json> Json::find(std::string_view name) const {
  const auto found = std::ranges::find(node_->children, name, &Json::key);
  return is(JsonKind::object) && found != node_->children.end() ? std::optional{*found} : std::nullopt;
}

std::optional<Json> Json::get(std::string_view name) const {
  const std::optional<Json> value = find(name);
  return value && !value->is(JsonKind::null) ? value : std::nullopt;
}

std::string Json::where() const {
  const JsonNode* root = node_;
  while (root->parent != nullptr) root = root->parent;
  return node_->line == 0 ? std::string{root->key} : fmt::format("{}:{}", root->key, node_->line);
}

std::string Json::path() const {
  if (node_->parent == nullptr) return "";
  const Json parent{node_->parent};
  const std::string above = parent.path();
  if (parent.is(JsonKind::object)) return above + (above.empty() ? "" : ".") + printable(key().substr(0, kLongestWord));
  const std::vector<Json>& siblings = node_->parent->children;
  return fmt::format("{}[{}]", above, std::ranges::find(siblings, node_, &Json::node_) - siblings.begin());
}

std::string Json::shown() const {
  if (is(JsonKind::array)) return fmt::format("a list of {}", size());
  if (is(JsonKind::object)) return "an object";
  const std::string_view written = node_->text;
  return is(JsonKind::string) ? quote(written) : std::string{written.substr(0, kLongestWord)};
}

void Json::fail(const std::string& problem, const std::string& fix) const {
  throw InputError{where(), path(), problem, fix};
}

std::string suggestion(std::string_view word, std::span<const std::string_view> known, const std::string& otherwise) {
  if (word.size() > kLongestWord) return otherwise;
  const std::optional<std::string> nearest = nearest_word(trim(word), known);
  return nearest ? fmt::format("did you mean {}?", quote(*nearest)) : otherwise;
}

JsonObject::JsonObject(Json json) : json_{json} { static_cast<void>(json.members()); }
JsonObject::JsonObject(Json json, std::initializer_list<std::string_view> keys) : json_{json}, known_{keys} {
  finish();
}

std::optional<Json> JsonObject::get(std::string_view key) {
  if (std::ranges::find(known_, key) == known_.end()) known_.push_back(key);
  return json_.get(key);
}

Json JsonObject::require(std::string_view key, const std::string& fix) {
  if (const std::optional<Json> value = get(key)) return *value;
  for (const Json member : json_.members()) {
    if (std::ranges::find(known_, member.key()) != known_.end()) continue;
    const std::string hint = suggestion(member.key(), std::span{&key, 1}, "");
    if (!hint.empty()) member.fail("unknown key", hint);
  }
  json_.fail(fmt::format("\"{}\" is missing", key), fix);
}

void JsonObject::finish() const {
  for (const Json member : json_.members()) {
    if (std::ranges::find(known_, member.key()) != known_.end()) continue;
    const std::string hint = suggestion(member.key(), known_, "remove it.");
    member.fail("unknown key", known_.empty() ? "remove it: this object takes no keys"
                                              : fmt::format("{} The keys here are: {}", hint, fmt::join(known_, ", ")));
  }
}

/// Recurses no deeper than the documents nest.
Json JsonDocument::merge(Json base, Json change) {
  const auto position = [](Json member) { return whole_number(member.key()); };
  if (!change.is(JsonKind::object)) return change;
  const bool by_position = base.is(JsonKind::array) && (change.size() == 0 || position(change.members().front()));
  if (!by_position && !base.is(JsonKind::object)) return change;
  JsonNode& copy = store_->nodes.emplace_back(*base.node_);
  std::map<std::string, std::size_t> unchanged;  // by key or by position
  for (std::size_t at = 0; at < base.size(); ++at)
    unchanged[by_position ? std::to_string(at) : std::string{copy.children[at].key()}] = at;
  for (const Json member : change.members()) {
    const auto found =
        unchanged.extract(by_position ? std::to_string(position(member).value_or(-1)) : std::string{member.key()});
    if (found) {
      Json& child = copy.children[found.mapped()];
      child = member.is(JsonKind::null) ? Json{nullptr} : merge(child, member);
    } else if (by_position) {
      member.fail(fmt::format("this is not a position in a list of {}", base.size()),
                  "count from 0, or write the whole list");
    } else {
      copy.children.push_back(member);
    }
  }
  std::erase_if(copy.children, [](Json child) { return child.node_ == nullptr; });
  return Json{&copy};
}

void read_format_version(JsonObject& root) {
  const Json version = root.require("spillway", R"(start the file with {"spillway": 1)");
  if (version.as_number() == 1.0) return;
  version.fail("format " + version.shown() + " is not one that this Spillway reads",
               "write 1, or use a later Spillway");
}

}  // namespace spillway::scenario
