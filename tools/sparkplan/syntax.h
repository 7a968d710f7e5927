#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace spillway::sparkplan {

// Spark prints names and literals without quotes, so only brackets, commas and expression ids can be relied on.
// Everything here points into the text that was parsed.

struct Term;
/// Terms with commas between them.
using List = std::vector<Term>;

struct Piece {
  enum class Kind {
    words,   ///< anything else, with its spaces
    id,      ///< `#12` or `#12L`
    round,   ///< `(...)`
    square,  ///< `[...]`
  };
  Kind kind = Kind::words;
  std::string_view text;  ///< of a bracket, what is inside it
  List items;
};

/// `sum(price#4) AS total#9` has the pieces `sum`, `(price#4)`, ` AS total` and `#9`.
struct Term {
  std::string_view text;
  std::vector<Piece> pieces;
};

/// Accepts any text. An open bracket ends with the text, and a stray closing one is skipped.
List parse_list(std::string_view text);

/// The `nth` bracket of that kind among the terms' own pieces, from 0. Empty if there is none.
std::span<const Term> bracket(std::span<const Term> terms, Piece::Kind kind, std::size_t nth = 0);

/// The words that a term begins with, without blanks around them.
std::string_view leading_words(const Term& term);

/// What `line` has between `key` and the next `end`, or its own end. Empty without that key.
std::string_view stated(std::string_view line, std::string_view key, std::string_view end);

/// The whole number that `text` begins with.
std::optional<std::int64_t> leading_number(std::string_view text);

/// The n of the `... n more fields` with which Spark ends a long list; 0 for a whole list.
std::size_t omitted_fields(std::span<const Term> list);

/// The list without that ending.
std::span<const Term> shown_fields(std::span<const Term> list);

}  // namespace spillway::sparkplan
