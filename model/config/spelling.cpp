#include "model/config/spelling.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <vector>

namespace spillway {
namespace {

/// How many bytes at the start of `text` encode a character that a terminal would obey instead of showing.
std::size_t control_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
  if (byte(0) < 0x20 || byte(0) == 0x7f) return 1;
  if (byte(0) == 0xc2 && byte(1) >= 0x80 && byte(1) <= 0x9f) return 2;  // C1 controls
  const bool separator_or_override = byte(1) == 0x80 && byte(2) >= 0xa8 && byte(2) <= 0xae;
  const bool isolate = byte(1) == 0x81 && byte(2) >= 0xa6 && byte(2) <= 0xa9;
  return byte(0) == 0xe2 && (separator_or_override || isolate) ? 3 : 0;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n\f\v";
  const auto first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::string to_lower(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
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
  std::string shown;
  while (!text.empty()) {
    const auto length = control_length(text);
    if (length == 0) shown += text.front();
    for (const char c : text.substr(0, length)) shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

std::string without_credentials(std::string_view text) {
  constexpr auto kNone = std::string_view::npos;
  const std::size_t at = text.rfind('@');
  if (text.find("://") == kNone) {
    const bool has_password = at != kNone && text.find(':') < std::min(at, text.find_first_of("/ "));
    return std::string{has_password ? text.substr(at + 1) : text};
  }
  std::string shown;
  std::size_t done = 0;
  for (std::size_t scheme = text.find("://"); scheme != kNone; scheme = text.find("://", done)) {
    const std::size_t start = scheme + 3;
    const std::size_t host = at != kNone && at >= start ? at + 1 : start;
    const std::size_t end = std::min(text.find_first_of(" \"", host), text.size());
    const std::size_t query = std::min(text.substr(0, end).find_first_of("?#", start), end);
    shown += text.substr(done, start - done);
    // An @ after a ? may end a password that was not escaped, or lie in a query: nothing around it is safe to show.
    shown += query < host ? "..." : text.substr(host, query - host);
    done = end;
  }
  return shown += text.substr(done);
}

std::string quote(std::string_view value) {
  const std::string text = without_credentials(value);
  std::size_t length = 80;
  if (text.size() <= length) return '"' + printable(text) + '"';
  while (length > 0 && (static_cast<unsigned char>(text[length]) & 0xc0U) == 0x80) --length;  // inside a character
  return '"' + printable(text.substr(0, length)) + "...\"";
}

}  // namespace spillway
