#include "model/config/spelling.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <numeric>
#include <vector>

namespace spillway {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n\f\v";
  const auto first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::string to_lower(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string bare_letters(std::string_view key) {
  std::string letters = to_lower(key);
  std::erase_if(letters, [](char c) { return c == '.' || c == '_' || c == '-' || c == ' '; });
  return letters;
}

std::string_view take_until(std::string_view& text, std::string_view delimiter) {
  const std::string_view taken = text.substr(0, text.find(delimiter));
  text.remove_prefix(std::min(text.size(), taken.size() + delimiter.size()));
  return taken;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  const std::string x = to_lower(a);
  const std::string y = to_lower(b);
  std::vector<std::size_t> row(y.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  auto above = row;
  auto two_above = row;
  for (std::size_t i = 1; i <= x.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= y.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (x[i - 1] == y[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && x[i - 1] == y[j - 2] && x[i - 2] == y[j - 1];
      if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

std::optional<std::string> nearest_word(std::string_view word, std::span<const std::string_view> known) {
  std::optional<std::string> best;
  std::size_t bound = std::max<std::size_t>(1, (word.size() + 1) / 3) + 1;
  for (const std::string_view candidate : known) {
    if (std::max(word.size(), candidate.size()) - std::min(word.size(), candidate.size()) >= bound) continue;
    if (const auto distance = edit_distance(word, candidate); distance < bound) {
      bound = distance;
      best = candidate;
    }
  }
  return best;
}

std::optional<std::string> nearest_word(std::string_view word, std::span<const std::string> known) {
  return nearest_word(word, std::vector<std::string_view>{known.begin(), known.end()});
}

std::string printable(std::string_view text) {
  // In UTF-8: the C0 and C1 controls, the separators of lines and paragraphs, and the overrides and isolates.
  static const RE2 kControl{R"((?s)(.*?)([\x00-\x1f\x7f]|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]))",
                            RE2::Latin1};
  std::string shown;
  re2::StringPiece rest{text};
  for (std::string before, control; RE2::Consume(&rest, kControl, &before, &control);) {
    shown += before;
    for (const char c : control) shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return shown.append(rest.data(), rest.size());
}

std::string without_credentials(std::string_view text) {
  static const RE2 kBeforeHost{"(?s)^[^:/ ]*:.*@", RE2::Latin1};
  // An @ after a ? may end a password that was not escaped, or lie in a query: nothing around it is safe to show.
  static const RE2 kAmbiguous{R"((?s)://.*[?#].*@[^ "]*)", RE2::Latin1};
  static const RE2 kUser{"(?s)://.*@", RE2::Latin1};
  static const RE2 kQuery{R"((://[^ "?#]*)[?#][^ "]*)", RE2::Latin1};
  std::string shown{text};
  if (text.find("://") == std::string_view::npos) RE2::Replace(&shown, kBeforeHost, "");
  RE2::Replace(&shown, kAmbiguous, "://...");
  RE2::Replace(&shown, kUser, "://");
  RE2::GlobalReplace(&shown, kQuery, R"(\1)");
  return shown;
}

std::string quote(std::string_view value) {
  const std::string text = without_credentials(value);
  const std::string_view start = first_bytes(text, 80);
  return '"' + printable(start) + (start.size() < text.size() ? "...\"" : "\"");
}

}  // namespace spillway
