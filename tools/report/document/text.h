#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/bytes.h"

namespace spillway::report {

/// Valid UTF-8 on one line, with nothing that a terminal would obey: line breaks and tabs become spaces, other
/// control characters visible escapes, and invalid bytes U+FFFD.
std::string displayable(std::string_view text);

/// The terminal columns that displayable text takes.
int display_width(std::string_view text);

/// Displayable, and cut to `columns` with "..." at the end.
std::string shorten(std::string_view text, int columns);

/// Displayable lines of at most `columns`, broken at spaces. A longer word has a line to itself.
std::vector<std::string> wrap(std::string_view text, int columns);

/// Displayable, and safe as the text or a quoted attribute of HTML or XML.
std::string escape_markup(std::string_view text);

/// A clause as a sentence: with a capital, unless it opens with a setting, and a full stop.
std::string as_sentence(std::string_view clause);

/// Stands for a figure that is not known.
inline constexpr std::string_view kUnknown = "-";

/// "1.50 GiB", and "0" for nothing.
std::string format_size(std::optional<Bytes> bytes);
/// "850 ms", "12.3 s", "4m 05s", "2h 10m".
std::string format_seconds(std::optional<double> seconds);
/// 0.256 as "26%". A share that is neither nothing nor all never rounds to "0%" or "100%".
std::string format_share(std::optional<double> share);
/// "12,345".
std::string format_count(std::int64_t count);
/// Three significant digits, or every digit before the point: "0.0123", "1.5", "12,345".
std::string format_number(std::optional<double> number);
/// "1 task", "2,000 tasks".
std::string counted(std::int64_t count, std::string_view noun);

}  // namespace spillway::report
