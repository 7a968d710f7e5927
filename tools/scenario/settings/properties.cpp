#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "model/config/input_error.h"
#include "model/config/known_settings.h"
#include "model/config/settings_catalog.h"
#include "model/config/spelling.h"
#include "tools/scenario/settings/submission.h"

namespace spillway::scenario {
namespace {

constexpr std::string_view kPropertyBlanks = " \t\f";

std::string_view after_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kPropertyBlanks), text.size()));
}

/// Removes the next logical line from `text`: comments dropped and continued lines joined. Empty at the end of the
/// file. `start` counts the lines up to its first, and `end` those up to its last.
std::string take_property_line(std::string_view& text, std::size_t& start, std::size_t& end) {
  std::string joined;
  while (!text.empty()) {
    const std::string_view ending = text.substr(std::min(text.find_first_of("\r\n"), text.size()), 2);
    const std::string_view line = after_blanks(take_until(text, ending == "\r\n"           ? ending
                                                                : ending.starts_with('\r') ? "\r"
                                                                                           : "\n"));
    ++end;
    if (joined.empty() && (line.empty() || line.front() == '#' || line.front() == '!')) continue;
    if (joined.empty()) start = end;
    joined += line;
    const std::size_t backslashes = line.size() - (line.find_last_not_of('\\') + 1);
    if (backslashes % 2 == 0) break;
    joined.pop_back();
  }
  return joined;
}

/// No value that bears on the model goes beyond ASCII, so any other character becomes U+FFFD.
std::string escaped_character(std::string_view digits) {
  unsigned code = 0;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), code, 16).ptr;
  if (end - digits.data() != 4) {
    throw InputError{"", "", "\\u is not followed by four hexadecimal digits", "write a backslash as \\\\"};
  }
  return code < 0x80 ? std::string(1, static_cast<char>(code)) : "\xEF\xBF\xBD";
}

std::string unescape_property(std::string_view text) {
  constexpr std::string_view kLetters = "tnrf";
  constexpr std::string_view kMeanings = "\t\n\r\f";
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || i + 1 == text.size()) {
      plain += text[i];
    } else if (text[++i] == 'u') {
      plain += escaped_character(text.substr(i + 1, 4));
      i += 4;
    } else {
      const auto letter = kLetters.find(text[i]);
      plain += letter == std::string_view::npos ? text[i] : kMeanings[letter];
    }
  }
  return plain;
}

std::pair<std::string, std::string> split_property(std::string_view line) {
  std::size_t end = 0;
  while (end < line.size() && std::string_view{"=: \t\f"}.find(line[end]) == std::string_view::npos) {
    end += line[end] == '\\' ? 2 : 1;
  }
  end = std::min(end, line.size());
  std::string_view value = after_blanks(line.substr(end));
  if (value.starts_with('=') || value.starts_with(':')) value.remove_prefix(1);
  return {unescape_property(line.substr(0, end)), std::string{trim(unescape_property(value))}};
}

/// Spark drops `--conf spark.executor.memory=4g` or a line of JSON without a word, which would mislead the planner.
void refuse_buried_key(std::string_view line, std::string_view key) {
  const auto start = line.find("spark.");
  if (start == std::string_view::npos) return;
  const auto end = line.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-", start);
  const std::string_view buried = line.substr(start, end - start);
  if (buried == key || find_setting(buried) == nullptr) return;
  throw InputError{"", std::string{buried}, "Spark would ignore this line, because other characters surround the key",
                   "start the line with the key, then an ordinary space or =, then the value"};
}

void check_property(const std::string& key, const std::string& value) {
  try {
    check_setting(key, value);
  } catch (const InputError& error) {
    if (value.find('#') != std::string::npos) {
      throw InputError{"", key, "Spark takes the comment after the value as part of it", "give it a line of its own"};
    }
    if (!value.starts_with('"') && !value.starts_with('\'')) throw;
    throw InputError{"", key, error.problem(), "drop the quotes, which Spark takes as part of the value"};
  }
}

}  // namespace

Settings parse_properties(std::string_view text, const std::string& source) {
  if (text.find('\0') != std::string_view::npos) {
    throw InputError{source, "", "the file is not UTF-8 text; it may be UTF-16", "save it as UTF-8"};
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);

  Settings settings;
  std::map<std::string, std::size_t> line_of;
  std::size_t line_number = 0;
  try {
    for (std::size_t lines_read = 0;;) {
      const std::string line = take_property_line(text, line_number, lines_read);
      if (line.empty()) break;
      auto [key, value] = split_property(line);
      refuse_buried_key(line, key);
      if (!to_lower(key).starts_with("spark.") && !key.starts_with("yarn.") && find_setting("spark." + key) == nullptr)
        continue;
      line_of[key] = line_number;
      settings[key] = std::move(value);
    }
    for (const auto& [key, value] : settings) {
      line_number = line_of.at(key);
      check_property(key, value);
    }
  } catch (const InputError& error) {
    throw error.in(fmt::format("{}, line {}", source, line_number));
  }
  return settings;
}

}  // namespace spillway::scenario
