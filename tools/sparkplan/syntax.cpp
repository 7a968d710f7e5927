#include "tools/sparkplan/syntax.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "model/config/spelling.h"

namespace spillway::sparkplan {
namespace {

/// The length of the `#12` or `#12L` that `text` begins with; 0 if it has none.
std::size_t id_length(std::string_view text) {
  if (!text.starts_with('#')) return 0;
  const std::size_t end = std::min(text.find_first_not_of("0123456789", 1), text.size());
  return end == 1 ? 0 : end + (text.substr(end).starts_with('L') ? 1 : 0);
}

/// Takes terms from the front of `text`, up to a closing bracket or its end.
List take_terms(std::string_view& text, int depth) {
  constexpr int kDeepest = 100;
  const auto taken_since = [&](std::string_view start) { return start.substr(0, start.size() - text.size()); };
  List terms;
  std::vector<Piece> pieces;
  for (std::string_view term = text;;) {
    const std::string_view start = text;
    const bool opens = text.starts_with('(') || text.starts_with('[');
    const bool closes = text.empty() || text.starts_with(')') || text.starts_with(']') || (opens && depth >= kDeepest);
    if (closes || text.starts_with(',')) {
      if (!pieces.empty()) terms.push_back({trim(taken_since(term)), std::exchange(pieces, {})});
      if (text.empty() || (closes && depth > 0)) return terms;
      term = text = text.substr(1);
    } else if (opens) {
      text.remove_prefix(1);
      List items = take_terms(text, depth + 1);
      const Piece::Kind kind = start.front() == '(' ? Piece::Kind::round : Piece::Kind::square;
      pieces.push_back({kind, taken_since(start.substr(1)), std::move(items)});
      if (text.starts_with(')') || text.starts_with(']')) text.remove_prefix(1);
    } else if (id_length(text) > 0) {
      text.remove_prefix(id_length(text));
      pieces.push_back({Piece::Kind::id, taken_since(start)});
    } else {
      do {
        text.remove_prefix(std::min(text.find_first_of("#,()[]", 1), text.size()));
      } while (text.starts_with('#') && id_length(text) == 0);
      if (!trim(taken_since(start)).empty()) pieces.push_back({Piece::Kind::words, taken_since(start)});
    }
  }
}

constexpr std::string_view kOmission = "... ";

}  // namespace

List parse_list(std::string_view text) { return take_terms(text, 0); }

std::span<const Term> bracket(std::span<const Term> terms, Piece::Kind kind, std::size_t nth) {
  for (const Term& term : terms) {
    for (const Piece& piece : term.pieces) {
      if (piece.kind == kind && nth-- == 0) return piece.items;
    }
  }
  return {};
}

std::string_view leading_words(const Term& term) {
  return term.pieces.front().kind == Piece::Kind::words ? trim(term.pieces.front().text) : "";
}

std::string_view stated(std::string_view line, std::string_view key, std::string_view end) {
  const std::size_t at = line.find(key);
  if (at == std::string_view::npos) return {};
  line.remove_prefix(at + key.size());
  return line.substr(0, line.find(end));
}

std::optional<std::int64_t> leading_number(std::string_view text) {
  std::int64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  return parsed.ec == std::errc{} ? std::optional{number} : std::nullopt;
}

std::size_t omitted_fields(std::span<const Term> list) {
  constexpr std::int64_t kMostFields = 20000;
  if (list.empty() || !list.back().text.starts_with(kOmission)) return 0;
  const std::int64_t count = leading_number(list.back().text.substr(kOmission.size())).value_or(0);
  return static_cast<std::size_t>(std::clamp<std::int64_t>(count, 0, kMostFields));
}

std::span<const Term> shown_fields(std::span<const Term> list) {
  return omitted_fields(list) > 0 ? list.first(list.size() - 1) : list;
}

}  // namespace spillway::sparkplan
