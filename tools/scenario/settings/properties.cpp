#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "model/config/settings_catalog.h"
#include "model/config/spelling.h"
#include "tools/scenario/json/json.h"
#include "tools/scenario/settings/readers.h"

namespace spillway::scenario {
namespace {

/// No value that bears on the model goes beyond ASCII, so the escape of any other character becomes U+FFFD.
std::string unescape_property(re2::StringPiece text) {
  static const RE2 kEscape{R"(([^\\]*)\\(u[[:xdigit:]]{4}|.))", RE2::Latin1};
  std::string plain;
  for (std::string before, escaped; RE2::Consume(&text, kEscape, &before, &escaped);) {
    if (escaped == "u") throw InputError{"\\u is not followed by four hexadecimal digits", "write a backslash as \\\\"};
    if (escaped.size() > 1) {
      const int code = std::stoi(escaped.substr(1), nullptr, 16);
      escaped = code < 0x80 ? std::string(1, static_cast<char>(code)) : "\xEF\xBF\xBD";
    } else if (const auto letter = std::string_view{"tnrf"}.find(escaped); letter != std::string_view::npos) {
      escaped = "\t\n\r\f"[letter];
    }
    plain.append(before).append(escaped);
  }
  return plain.append(text.data(), text.size());
}

/// Spark drops `--conf spark.executor.memory=4g` or a line of JSON without a word, which would mislead the planner.
void refuse_buried_key(std::string_view line, std::string_view key) {
  static const RE2 kKey{R"((spark\.[\w.-]*))"};
  std::string buried;
  if (!RE2::PartialMatch(line, kKey, &buried) || buried == key || find_setting(buried) == nullptr) return;
  throw InputError{"", buried, "Spark would ignore this line, because other characters surround the key",
                   "start the line with the key, then an ordinary space or =, then the value"};
}

}  // namespace

Settings parse_properties(std::string_view text, const std::string& source) {
  // A comment, or a line with those that continue it.
  static const RE2 kLine{R"(\s*(?:[#!][^\r\n]*|((?:[^\\\r\n]|\\\r\n|\\(?s:.))*)\\?))", RE2::Latin1};
  static const RE2 kContinuation{R"(\\(\r\n|\r|\n)[ \t\f]*)"};
  static const RE2 kProperty{R"(\s*((?:[^\\=:\s]|\\.)*)\s*[=:]?(.*))", RE2::Latin1};
  Settings settings;
  std::map<std::string, std::pair<std::string, const char*>> last;  // the value of each key, and its line
  const char* current = text.data();
  re2::StringPiece rest{utf8_text(text, source)};
  try {
    for (re2::StringPiece written; !rest.empty() && RE2::Consume(&rest, kLine, &written);) {
      if (written.empty()) continue;
      current = written.data();
      std::string line{written};
      std::string key;
      std::string value;
      RE2::GlobalReplace(&line, kContinuation, "");
      RE2::FullMatch(line, kProperty, &key, &value);
      key = unescape_property(key);
      value = unescape_property(value);
      refuse_buried_key(line, key);
      if (to_lower(key).starts_with("spark.") || key.starts_with("yarn.") || find_setting("spark." + key) != nullptr)
        last[key] = {value, current};
    }
    for (const auto& [key, stated] : last) {
      current = stated.second;
      take_setting(key, stated.first, settings);
    }
  } catch (const InputError& error) {
    throw error.in(fmt::format("{}, line {}", source, std::count(text.begin(), current, '\n') + 1));
  }
  return settings;
}

}  // namespace spillway::scenario
