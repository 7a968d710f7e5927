#include "tools/sparkplan/syntax.h"

#include <algorithm>
#include <charconv>
#include <tao/pegtl.hpp>

#include "model/config/spelling.h"

namespace spillway::sparkplan {
namespace {
namespace grammar {

using namespace tao::pegtl;

struct Id : seq<one<'#'>, plus<digit>, opt<one<'L'>>> {};
struct Words : plus<not_at<Id>, not_one<',', '(', ')', '[', ']'>> {};
struct Opening : one<'(', '['> {};
struct Items;
struct Inside : seq<Items> {};
struct Bracket : seq<Opening, Inside, opt<one<')', ']'>>> {};
struct Item : star<sor<Id, Words, Bracket>> {};
struct Items : list<Item, one<','>> {};
struct Text : list<Items, any> {};

/// The brackets that are open, each with the pieces of the term that is being read in it.
struct Tree {
  struct Level {
    Piece bracket;
    std::vector<Piece> pieces;
  };
  std::vector<Level> levels{1};
};

template <typename Rule>
struct Build : nothing<Rule> {};

template <Piece::Kind kKind>
struct AddPiece {
  template <typename Input>
  static void apply(const Input& in, Tree& tree) {
    const std::string_view text = in.string_view();
    if (!trim(text).empty()) tree.levels.back().pieces.push_back({kKind, text});
  }
};
template <>
struct Build<Id> : AddPiece<Piece::Kind::id> {};
template <>
struct Build<Words> : AddPiece<Piece::Kind::words> {};

template <>
struct Build<Opening> {
  template <typename Input>
  static bool apply(const Input& in, Tree& tree) {
    constexpr std::size_t kDeepest = 100;
    if (tree.levels.size() > kDeepest) return false;
    tree.levels.push_back({{in.peek_char() == '(' ? Piece::Kind::round : Piece::Kind::square}});
    return true;
  }
};

template <>
struct Build<Inside> {
  template <typename Input>
  static void apply(const Input& in, Tree& tree) {
    Piece closed = std::move(tree.levels.back().bracket);
    closed.text = in.string_view();
    tree.levels.pop_back();
    tree.levels.back().pieces.push_back(std::move(closed));
  }
};

template <>
struct Build<Item> {
  template <typename Input>
  static void apply(const Input& in, Tree& tree) {
    Tree::Level& level = tree.levels.back();
    if (!level.pieces.empty()) level.bracket.items.push_back({trim(in.string_view()), std::exchange(level.pieces, {})});
  }
};

}  // namespace grammar

constexpr std::string_view kOmission = "... ";

}  // namespace

List parse_list(std::string_view text) {
  grammar::Tree tree;
  tao::pegtl::memory_input<tao::pegtl::tracking_mode::lazy, tao::pegtl::eol::lf, const char*> input{text, ""};
  tao::pegtl::parse<grammar::Text, grammar::Build>(input, tree);
  return std::move(tree.levels.front().bracket.items);
}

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
