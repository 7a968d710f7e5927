#include "tools/report/document/text.h"

#include <fmt/chrono.h>
#include <utf8proc.h>

#include <array>
#include <cctype>
#include <cmath>

#include "model/config/spelling.h"

namespace spillway::report {
namespace {

constexpr utf8proc_int32_t kReplacement = 0xFFFD;

/// Calls `visit(code, bytes)` for each character. An invalid byte has the code kReplacement.
void for_each_character(std::string_view text, auto visit) {
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    const std::string_view bytes = text.substr(0, size > 0 ? static_cast<std::size_t>(size) : 1);
    visit(size > 0 ? code : kReplacement, bytes);
    text.remove_prefix(bytes.size());
  }
}

/// The first word, or both words of a figure such as "1.50 GiB" or "4m 05s".
std::string_view first_word(std::string_view text) {
  const std::string_view word = text.substr(0, text.find(' '));
  if (word.size() == text.size() || word.find_first_of("0123456789") == std::string_view::npos) return word;
  const std::string_view next = text.substr(word.size() + 1);
  const std::string_view unit = next.substr(0, next.find_first_of(" .,;:)"));
  const bool is_unit = unit == "B" || unit == "s" || unit == "ms" || unit.ends_with("iB");
  const bool is_time = unit.size() == 3 && unit.find_first_not_of("0123456789") == 2;
  return is_unit || is_time ? text.substr(0, text.find(' ', word.size() + 1)) : word;
}

}  // namespace

std::string some_of(const std::vector<std::string>& names) {
  constexpr std::size_t kShown = 3;
  if (names.size() < 2) return joined(names, "");
  const std::size_t listed = std::min(names.size() - 1, kShown);
  const std::string last = names.size() > kShown ? fmt::format("{} more", names.size() - listed) : names.back();
  return joined(first_of(names, listed), ", ") + " and " + last;
}

std::string displayable(std::string_view text) {
  std::string valid;
  for_each_character(text, [&](utf8proc_int32_t code, std::string_view bytes) {
    const bool forbidden = code >= kReplacement && code <= 0xFFFF;  // XML forbids the two characters after U+FFFD
    valid += code == '\n' || code == '\r' || code == '\t' ? " " : forbidden ? "\uFFFD" : bytes;
  });
  return printable(valid);
}

int display_width(std::string_view text) {
  int width = 0;
  for_each_character(text, [&](utf8proc_int32_t code, std::string_view) { width += utf8proc_charwidth(code); });
  return width;
}

std::string shorten(std::string_view text, int columns) {
  std::string whole = displayable(text);
  if (display_width(whole) <= columns) return whole;
  std::string start;
  for_each_character(whole, [&, room = columns - 3](utf8proc_int32_t code, std::string_view bytes) mutable {
    room -= utf8proc_charwidth(code);
    if (room >= 0) start += bytes;
  });
  return start + "...";
}

std::vector<std::string> wrap(std::string_view text, int columns) {
  const std::string whole = displayable(text);
  std::vector<std::string> lines(1);
  int used = 0;
  for (std::string_view rest = whole; !rest.empty();) {
    const std::string_view word = first_word(rest);
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    if (word.empty()) continue;
    const int width = display_width(word);
    if (used > 0 && used + width > columns) {
      lines.emplace_back();
      used = 0;
    }
    lines.back().append(used > 0 ? " " : "").append(word);
    used += width + 1;
  }
  return lines;
}

std::string escape_markup(std::string_view text) {
  std::string result;
  for (const char c : displayable(text)) {
    const std::size_t special = std::string_view{"&<>\""}.find(c);
    constexpr std::array<std::string_view, 4> kEntities{"&amp;", "&lt;", "&gt;", "&quot;"};
    result += special < kEntities.size() ? kEntities.at(special) : std::string_view{&c, 1};
  }
  return result;
}

std::string as_sentence(std::string_view clause) {
  std::string sentence{clause};
  if (sentence.empty()) return sentence;
  const bool opens_with_name = clause.substr(0, clause.find(' ')).find_first_of("._") != std::string_view::npos;
  if (!opens_with_name) sentence[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(sentence[0])));
  if (!sentence.ends_with('.')) sentence += '.';
  return sentence;
}

std::string format_size(std::optional<Bytes> bytes) {
  if (!bytes) return kUnknown;
  return *bytes == 0_B ? "0" : to_string(*bytes);
}

std::string format_seconds(std::optional<double> seconds) {
  if (!seconds) return kUnknown;
  if (*seconds == 0) return "0 s";
  if (*seconds < 0.9995) return fmt::format("{:.0f} ms", *seconds * 1000);
  if (*seconds < 59.95) return fmt::format("{:.1f} s", *seconds);
  const double whole = std::round(*seconds);
  if (whole < 3600) return fmt::format("{:.0f}m {:02.0f}s", std::floor(whole / 60), std::fmod(whole, 60));
  const double minutes = std::round(*seconds / 60);
  return fmt::format("{:.0f}h {:02.0f}m", std::floor(minutes / 60), std::fmod(minutes, 60));
}

std::string format_share(std::optional<double> share) {
  if (!share) return kUnknown;
  if (*share > 0 && *share < 0.01) return "<1%";
  if (*share > 0.99 && *share < 1) return ">99%";
  return fmt::format("{:.0f}%", *share * 100);
}

std::string format_count(std::int64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string format_number(std::optional<double> number) {
  if (!number) return kUnknown;
  if (*number >= 999.5 && *number < 1e15) return format_count(std::llround(*number));
  return fmt::format("{:.3g}", *number);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string with_currency(const std::string& amount, const std::string& currency) {
  const bool is_code = !currency.empty() && std::isalpha(static_cast<unsigned char>(currency.back())) != 0;
  return is_code ? amount + " " + currency : currency + amount;
}

std::string format_moment(double seconds_since_epoch) {
  constexpr double kYear9999 = 2.534e11;
  return fmt::format("{:%Y-%m-%d %H:%M} UTC",
                     fmt::gmtime(static_cast<std::time_t>(std::clamp(seconds_since_epoch, 0.0, kYear9999))));
}

std::string format_time_of_day(double seconds, bool exact) {
  const auto whole = static_cast<std::int64_t>(std::fmod(std::round(seconds), 24 * 3600));
  const std::string text = fmt::format("{:02}:{:02}", whole / 3600, whole / 60 % 60);
  return exact ? fmt::format("{}:{:02}", text, whole % 60) : text;
}

}  // namespace spillway::report
