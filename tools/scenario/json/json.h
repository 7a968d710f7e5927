#pragma once

#include <cmath>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/bytes.h"
#include "model/config/input_error.h"

// Strict JSON for files that people write: scenarios, policies, baselines and node types. Every failure is an
// InputError that names the file, the line, the path of the key, the value and the fix.

namespace spillway::scenario {

enum class JsonKind : std::uint8_t { null, boolean, number, string, array, object };

struct JsonNode;

/// A place in a JsonDocument, which must outlive it. Numbers and booleans may be quoted.
class Json {
 public:
  using Range = std::span<const Json>;

  explicit Json(const JsonNode* node) : node_{node} {}

  [[nodiscard]] bool is(JsonKind kind) const;
  /// Its key, when it is a member of an object.
  [[nodiscard]] std::string_view key() const;
  /// The number of its elements or members.
  [[nodiscard]] std::size_t size() const;
  /// The memory that it takes, with all that it holds.
  [[nodiscard]] Bytes footprint() const;

  /// A string, or a number or boolean as it was written.
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] double number(double low = -HUGE_VAL, double high = HUGE_VAL) const;
  [[nodiscard]] std::int64_t integer(std::int64_t low, std::int64_t high) const;
  /// A count of bytes or a size such as "1.5g", from 0 to 1 EiB.
  [[nodiscard]] Bytes bytes() const;
  /// A number such as 0.2, or a percentage such as "20%".
  [[nodiscard]] double fraction(double low = 0, double high = 1) const;
  /// Its position in `names`, whatever its letter case, and with '-' or ' ' for '_'.
  [[nodiscard]] std::size_t choice(std::span<const std::string_view> names) const;
  /// Its number, when it is one or is a string that holds one.
  [[nodiscard]] std::optional<double> as_number() const;

  /// The elements of an array.
  [[nodiscard]] Range elements() const;
  /// The elements of an array, or else the value alone.
  [[nodiscard]] std::vector<Json> one_or_many() const;
  /// The members of an object whose keys are free, in the file's order. JsonObject is for fixed keys.
  [[nodiscard]] Range members() const;
  /// A member of an object, even a null one.
  [[nodiscard]] std::optional<Json> find(std::string_view name) const;
  /// The same, but absent also when it is null.
  [[nodiscard]] std::optional<Json> get(std::string_view name) const;

  /// "jobs/a.json:12"
  [[nodiscard]] std::string where() const;
  /// "workload.stages[2].read"
  [[nodiscard]] std::string path() const;
  /// The value for a message: short, quoted if it is a string, and without control characters.
  [[nodiscard]] std::string shown() const;
  [[noreturn]] void fail(const std::string& problem, const std::string& fix) const;

  /// The result of `parse()`, whose InputError is given this value's place.
  template <typename Parse>
  auto blame(const Parse& parse) const {
    try {
      return parse();
    } catch (const InputError& error) {
      fail(error.problem(), error.fix());
    }
  }

 private:
  friend class JsonDocument;
  const JsonNode* node_;
};

struct JsonNode {
  JsonKind kind = JsonKind::null;
  std::uint32_t line = 0;  ///< 0: none to cite
  const JsonNode* parent = nullptr;
  std::string_view key;  ///< of the root: the name of the document
  std::string_view text;
  std::vector<Json> children;
};

/// An object with fixed keys. It remembers the keys that were asked for, and `finish` refuses all others.
class JsonObject {
 public:
  explicit JsonObject(Json json);
  /// One that has no other keys than these.
  JsonObject(Json json, std::initializer_list<std::string_view> keys);

  /// Absent also when the value is null. `key` must outlive this object.
  std::optional<Json> get(std::string_view key);
  /// None where the key is absent.
  Json::Range elements(std::string_view key) { return get(key) ? get(key)->elements() : Json::Range{}; }
  Json::Range members(std::string_view key) { return get(key) ? get(key)->members() : Json::Range{}; }
  Json require(std::string_view key, const std::string& fix);
  void finish() const;

  [[nodiscard]] Json json() const { return json_; }

 private:
  Json json_;
  std::vector<std::string_view> known_;
};

/// A parsed file. Copies share it. Comments and a byte order mark are allowed, and repeated keys are not.
class JsonDocument {
 public:
  static JsonDocument read(const std::filesystem::path& path);
  /// `source` names the text in messages. Text that no user has seen has no `lines` to cite.
  static JsonDocument parse(std::string_view text, const std::string& source, bool lines = true);

  /// `change` laid over `base`. Objects merge by key and null removes a key; an object with positions for keys changes
  /// those elements of an array; anything else replaces. The result needs this document and those of both values.
  Json merge(Json base, Json change);

  [[nodiscard]] Json root() const { return Json{&store_->nodes.front()}; }

 private:
  class Filler;
  struct Store {
    std::deque<JsonNode> nodes;
    std::pmr::monotonic_buffer_resource letters;  ///< of every key and scalar
  };

  std::shared_ptr<Store> store_ = std::make_shared<Store>();
};

/// A file's bytes. Throws InputError if it cannot be read or passes the limit.
std::string read_text_file(const std::filesystem::path& path, Bytes limit);

/// `text` without its byte order mark. Throws InputError for UTF-16 and for what is not text.
std::string_view utf8_text(std::string_view text, const std::string& source);

/// Checks the `"spillway": 1` with which every file begins.
void read_format_version(JsonObject& root);

/// 'did you mean "x"?' when `word` is near one of `known`, else `otherwise`.
std::string suggestion(std::string_view word, std::span<const std::string_view> known, const std::string& otherwise);

}  // namespace spillway::scenario
