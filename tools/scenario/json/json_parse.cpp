#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "tools/scenario/json/json_store.h"

namespace spillway::scenario {
namespace {

/// An iterator over text that shows how far the parser has read, which a SAX handler is not told.
struct WatchedCursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char** at;

  reference operator*() const { return **at; }
  WatchedCursor& operator++() {
    ++*at;
    return *this;
  }
  bool operator==(const WatchedCursor& other) const { return *at == *other.at; }
};

/// nlohmann_json's reason, without its error code and its echo of the input, which has no bound.
std::string syntax_reason(std::string_view message) {
  if (message.find("number overflow") != std::string_view::npos) return "a number is too large";
  message = message.substr(0, message.find("; last read"));
  const std::size_t start = message.find(" - ");
  return std::string{start == std::string_view::npos ? message : message.substr(start + 3)};
}

/// `read` is the text up to and with the character that the parser refused.
std::string syntax_fix(std::string_view read, std::string_view reason) {
  if (reason.find("UTF-8") != std::string_view::npos) return "save the file as UTF-8";
  if (reason.find("end of input;") != std::string_view::npos) return "the file is cut short: close each open { and [";
  if (reason.find("backslash") != std::string_view::npos) return "write / or \\\\ for each backslash";
  if (reason.ends_with("expected end of input")) return "keep one JSON object in the file, and nothing after it";
  const char last = read.back();
  const std::size_t before = read.substr(0, read.size() - 1).find_last_not_of(" \t\r\n");
  if ((last == '}' || last == ']') && before != std::string_view::npos && read[before] == ',') {
    return fmt::format("remove the trailing comma before this {}", last);
  }
  if (last == '`') return "remove the Markdown fence around the JSON";
  if (last == 'N' || last == 'I') return "JSON has no NaN, Infinity or None: write a number, null or a quoted word";
  if (last == '#') return "start a comment with //";
  if (last == '\'' || static_cast<unsigned char>(last) >= 0x80) return "use plain double quotes (\") and plain spaces";
  return "check the commas and brackets here, and put keys, words and sizes such as \"8g\" in double quotes";
}

/// The SAX handler that fills a store.
class StoreFiller {
 public:
  StoreFiller(JsonStore& store, std::string_view text, bool lines)
      : store_{store}, text_{text}, at_{text.data()}, counted_{text.data()}, lines_{lines} {}

  void run() {
    const char* end = text_.data() + text_.size();
    nlohmann::json::sax_parse(WatchedCursor{&at_}, WatchedCursor{&end}, this, nlohmann::json::input_format_t::json,
                              /*strict=*/true, /*ignore_comments=*/true);
  }

  bool null() { return add(JsonKind::null, "null"); }
  bool boolean(bool value) { return add(JsonKind::boolean, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) { return add(JsonKind::number, std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) { return add(JsonKind::number, std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& written) { return add(JsonKind::number, written); }
  bool string(const std::string& value) { return add(JsonKind::string, value); }
  static bool binary(const nlohmann::json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return add(JsonKind::object, ""); }
  bool start_array(std::size_t /*size*/) { return add(JsonKind::array, ""); }
  bool key(const std::string& name) {
    key_ = name;
    return true;
  }
  bool end_array() {
    store_.close();
    return true;
  }
  bool end_object() {
    refuse_repeated_keys(store_.close());
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const nlohmann::json::exception& error) {
    const std::string reason = syntax_reason(error.what());
    if (store_.nodes.empty() && reason.starts_with("unexpected end of input")) {
      throw InputError{store_.source, "", "the file is empty", R"(start it with {"spillway": 1})"};
    }
    const std::string_view read{text_.begin(), at_};
    const std::size_t column = read.size() - (read.substr(0, read.size() - 1).rfind('\n') + 1);
    fail(fmt::format("not valid JSON at column {}: {}", column, reason), syntax_fix(read, reason));
  }

 private:
  bool add(JsonKind kind, std::string_view text) {
    store_.add(kind, key_, text, lines_ ? line() : 0);
    key_.clear();
    if (store_.open.size() > kMaxJsonDepth) {
      fail(fmt::format("values are nested more than {} deep", kMaxJsonDepth),
           "write a deep tree of operators as one list, with \"id\" and \"inputs\"");
    }
    if (store_.nodes.size() > kMaxJsonValues) {
      fail("the file holds more than the limit of 20 million values", "use distributions in place of long lists");
    }
    return true;
  }

  void refuse_repeated_keys(Json object) {
    members_.clear();
    for (const Json member : object.members()) members_.push_back(member);
    std::ranges::stable_sort(members_, {}, &Json::key);
    const auto first = std::ranges::adjacent_find(members_, {}, &Json::key);
    if (first == members_.end()) return;
    const Json second = *std::next(first);
    while (!store_.open.empty()) store_.close();  // a path is found through finished values
    second.fail(fmt::format("this key is repeated; it is also at {}", first->where()), "keep one of the two");
  }

  /// The last character read is left out: after a number, it belongs to what follows.
  std::uint32_t line() {
    const char* const upto = std::max(counted_, at_ - 1);
    line_ += static_cast<std::uint32_t>(std::count(counted_, upto, '\n'));
    counted_ = upto;
    return line_;
  }

  [[noreturn]] void fail(const std::string& problem, const std::string& fix) {
    throw InputError{fmt::format("{}:{}", store_.source, line()), "", problem, fix};
  }

  JsonStore& store_;
  std::string_view text_;
  const char* at_;
  const char* counted_;
  bool lines_;
  std::uint32_t line_ = 1;
  std::string key_;
  std::vector<Json> members_;
};

void refuse_large_file(const std::string& source, std::uintmax_t size) {
  if (size > static_cast<std::uintmax_t>(kMaxJsonBytes.count())) {
    throw InputError{source, "", "the file is larger than the limit of 256 MiB",
                     "use distributions in place of long lists"};
  }
}

}  // namespace

JsonDocument JsonDocument::read(const std::filesystem::path& path) {
  const std::string source = path.string();
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (!error) refuse_large_file(source, size);

  std::ifstream file{path, std::ios::binary};
  std::string text;
  std::string block(std::size_t{1} << 16U, '\0');
  while (file.read(block.data(), std::ssize(block)) || file.gcount() > 0) {
    text.append(block, 0, static_cast<std::size_t>(file.gcount()));
    refuse_large_file(source, text.size());  // a pipe has no size to ask for
  }
  if (!file.eof()) {
    throw InputError{source, "", "cannot be read: " + std::generic_category().message(errno),
                     "check the path and its permissions"};
  }
  return parse(text, source);
}

JsonDocument JsonDocument::parse(std::string_view text, const std::string& source, bool lines) {
  refuse_large_file(source, text.size());
  // The parser would take a NUL for the end of the text.
  if (text.find('\0') != std::string_view::npos) {
    throw InputError{source, "", "the file holds NUL bytes, so it is UTF-16 or is not text", "save it as UTF-8"};
  }
  auto store = std::make_shared<JsonStore>();
  store->source = source;
  StoreFiller{*store, text, lines}.run();
  return JsonDocument{std::move(store)};
}

}  // namespace spillway::scenario
