#include "tools/sparkplan/scope.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/config/spelling.h"
#include "tools/sparkplan/functions.h"

namespace spillway::sparkplan {
namespace {

using Pieces = std::span<const Piece>;
constexpr auto kNowhere = std::string_view::npos;

bool is_id(const Piece& piece) { return piece.kind == Piece::Kind::id; }

bool has_words(const Piece& piece, std::string_view words) {
  return piece.kind == Piece::Kind::words && piece.text.find(words) != kNowhere;
}

/// `pieces` end with an id. A name may hold brackets, as `sum(price)#9` does.
Attribute attribute_in(Pieces pieces) {
  const std::string_view id = pieces.back().text;
  const char* const start = pieces.front().text.data();
  return {trim(std::string_view{start, static_cast<std::size_t>(id.data() - start)}),
          leading_number(id.substr(1)).value_or(0), id.ends_with('L')};
}

bool is_attribute(Pieces pieces) {
  return std::ranges::count_if(pieces, is_id) == 1 && is_id(pieces.back()) && !has_words(pieces.front(), "NOT ") &&
         !(trim(pieces.front().text) == "if" && pieces.size() > 2);
}

/// The pieces before and after `mark`, which lies in the words at `at`.
std::pair<std::vector<Piece>, std::vector<Piece>> split_at(Pieces pieces, std::size_t at, std::string_view mark) {
  const std::string_view words = pieces[at].text;
  const std::size_t place = words.find(mark);
  std::vector<Piece> before{pieces.begin(), pieces.begin() + static_cast<std::ptrdiff_t>(at)};
  std::vector<Piece> after;
  if (const auto text = words.substr(0, place); !trim(text).empty()) before.push_back({Piece::Kind::words, text});
  if (const auto text = words.substr(place + mark.size()); !trim(text).empty()) {
    after.push_back({Piece::Kind::words, text});
  }
  after.insert(after.end(), pieces.begin() + static_cast<std::ptrdiff_t>(at) + 1, pieces.end());
  return {std::move(before), std::move(after)};
}

std::optional<std::size_t> find_words(Pieces pieces, std::string_view words) {
  const auto found = std::ranges::find_if(pieces, [&](const Piece& piece) { return has_words(piece, words); });
  return found == pieces.end() ? std::nullopt : std::optional{static_cast<std::size_t>(found - pieces.begin())};
}

/// Where the ` AS ` of an alias is.
std::optional<std::size_t> find_alias(Pieces pieces) {
  return is_id(pieces.back()) ? find_words(pieces, " AS ") : std::nullopt;
}

Pieces without_direction(Pieces pieces) {
  const bool ordered = has_words(pieces.back(), " ASC NULLS ") || has_words(pieces.back(), " DESC NULLS ");
  return ordered && pieces.size() > 1 ? pieces.first(pieces.size() - 1) : pieces;
}

}  // namespace

std::optional<Attribute> attribute_of(const Term& term) {
  if (const auto at = find_alias(term.pieces)) return attribute_in(split_at(term.pieces, *at, " AS ").second);
  return is_attribute(term.pieces) ? std::optional{attribute_in(term.pieces)} : std::nullopt;
}

ColumnRef Scope::bind(const Term& expression) {
  const Pieces pieces = without_direction(expression.pieces);
  const auto at = find_alias(pieces);
  if (!at) return evaluate(pieces);
  const auto [value, name] = split_at(pieces, *at, " AS ");
  const Attribute alias = attribute_in(name);
  ColumnRef column = evaluate(value);
  if (column->name.empty() || (alias.is_bigint && column->type.kind != DataType::Kind::bigint)) {
    Column named = *column;
    named.name = alias.name;
    if (alias.is_bigint) named.type = DataType::of(DataType::Kind::bigint);
    column = std::make_shared<const Column>(std::move(named));
  }
  return columns_[alias.id] = std::move(column);
}

Row Scope::bind(std::span<const Term> expressions) {
  Row row;
  for (const Term& expression : shown_fields(expressions)) row.push_back(bind(expression));
  return row;
}

ColumnRef Scope::look_up(const Attribute& attribute) {
  ColumnRef& column = columns_[attribute.id];
  if (!column) {
    const auto kind = attribute.is_bigint ? DataType::Kind::bigint : DataType::Kind::unknown;
    // A Range does not print the id of its column.
    column = make_column({.name = std::string{attribute.name}, .type = DataType::of(kind)},
                         fmt::format("{}#{}", attribute.name, attribute.id));
  }
  return column;
}

// Recursion is bounded by the limit on how deep brackets nest.
ColumnRef Scope::evaluate(Pieces pieces) {
  if (pieces.empty()) return literal("");
  if (is_attribute(pieces)) return look_up(attribute_in(pieces));
  const Piece& first = pieces.front();
  if (pieces.size() == 1 && first.kind == Piece::Kind::words) return literal(trim(first.text));
  if (pieces.size() == 1 && first.kind == Piece::Kind::round && first.items.size() == 1) {
    return operation(first.items.front().pieces);
  }
  const bool is_call = pieces.size() > 1 && first.kind == Piece::Kind::words && pieces[1].kind == Piece::Kind::round;
  if (is_call && (pieces.size() == 2 || has_words(pieces[2], "windowspecdefinition"))) {
    return call(trim(first.text), pieces[1]);
  }
  return choice(pieces);
}

ColumnRef Scope::call(std::string_view function, const Piece& arguments) {
  const std::size_t as = arguments.text.rfind(" as ");
  if (function.ends_with("cast") && as != kNowhere) {
    const Pieces first = arguments.items.front().pieces;
    const auto at = find_words(first, " as ");
    return cast(evaluate(at ? split_at(first, *at, " as ").first : first),
                DataType::named(arguments.text.substr(as + 4)));
  }
  Row values;
  for (const Term& argument : arguments.items) values.push_back(evaluate(argument.pieces));
  return result_of(function, values, arguments.items);
}

ColumnRef Scope::operation(Pieces pieces) {
  constexpr auto kOperators =
      std::to_array<std::string_view>({" + ", " - ", " * ", " / ", " % ", " div ", " & ", " | "});
  constexpr auto kPredicates =
      std::to_array<std::string_view>({" = ", " <=> ", " < ", " <= ", " > ", " >= ", " AND ", " OR "});
  for (const auto marks :
       {std::span<const std::string_view>{kPredicates}, std::span<const std::string_view>{kOperators}}) {
    for (const std::string_view mark : marks) {
      const auto at = find_words(pieces, mark);
      if (!at) continue;
      const auto [left, right] = split_at(pieces, *at, mark);
      return arithmetic(trim(mark), evaluate(left), evaluate(right));
    }
  }
  return evaluate(pieces);
}

// CASE WHEN c THEN a ELSE b END, or if (c) a else b. Of any other form only the columns that it reads are known.
ColumnRef Scope::choice(Pieces pieces) {
  Row read;
  Row branches;
  for (std::size_t at = 0; at < pieces.size(); ++at) {
    const Piece& piece = pieces[at];
    if (is_id(piece)) {
      if (const auto known = columns_.find(attribute_in(pieces.subspan(at, 1)).id); known != columns_.end()) {
        read.push_back(known->second);
      }
    }
    for (const Term& item : piece.items) read.push_back(evaluate(item.pieces));
    for (const std::string_view mark : {"THEN ", "ELSE ", "else "}) {
      if (!has_words(piece, mark)) continue;
      // A branch is a literal, or words and the id or the bracket after them.
      std::vector<Piece> branch =
          split_at(pieces.subspan(at, std::min<std::size_t>(2, pieces.size() - at)), 0, mark).second;
      for (const std::string_view end : {" WHEN ", " ELSE ", " END"}) {
        if (!branch.empty() && has_words(branch.front(), end)) branch = split_at(branch, 0, end).first;
      }
      if (!branch.empty() && branch.back().kind == Piece::Kind::square) continue;
      branches.push_back(evaluate(branch));
      if (branch.empty() || branch.back().items.empty()) continue;
      // Reading its bracket again, at each depth, would take exponential time.
      read.push_back(branches.back());
      ++at;
      break;
    }
  }
  return one_of(branches, std::move(read));
}

}  // namespace spillway::sparkplan
