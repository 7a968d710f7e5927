#include "tools/sparkplan/description.h"

#include <algorithm>
#include <set>

#include "model/config/spelling.h"

namespace spillway::sparkplan {
namespace {

std::string signature(std::span<const Term> keys, std::span<const Term> functions) {
  std::string text;
  for (const auto list : {keys, functions}) {
    for (const Term& term : list) text.append(term.text).append(",");
    text += ';';
  }
  return text;
}

}  // namespace

/// Parses `Label [3]: [a, b, c]`.
std::span<const Term> Description::keep(std::string_view line) {
  return bracket(parsed_.emplace_back(parse_list(line)), Piece::Kind::square, 1);
}

/// Before Spark 3.1 the description is a tree of lines, whose aggregations end with `output=[...]`.
void Description::read_tree_line(std::string_view line) {
  const auto parts = bracket(parsed_.emplace_back(parse_list(line)), Piece::Kind::round);
  const auto list = [&](std::size_t nth) { return bracket(parts, Piece::Kind::square, nth); };
  aggregates_.try_emplace(signature(list(0), list(1)), AggregateOutput{{}, list(2)});
}

void Description::read(std::string_view text) {
  // spark.sql.debug.maxToStringFields may be lower than its default of 25, but rarely is.
  constexpr std::int64_t kLongList = 20;
  std::set<std::string_view> seen;
  std::span<const Term> keys;
  std::span<const Term> functions;
  std::span<const Term> attributes;
  for (const std::string_view line : split(text, '\n')) {
    if (const std::size_t at = line.find("Aggregate(key"); at != std::string_view::npos) {
      read_tree_line(line.substr(at));
      continue;
    }
    const std::size_t label_end = std::min(line.find_first_of("[:"), line.size());
    const std::string_view label = line.substr(0, label_end - (line.substr(0, label_end).ends_with(' ') ? 1 : 0));
    const bool is_long = label_end < line.size() && leading_number(line.substr(label_end + 1)) > kLongList;
    const bool of_aggregate =
        label == "Keys" || label == "Functions" || label == "Aggregate Attributes" || label == "Results";
    if (!of_aggregate && !(is_long && seen.insert(line.substr(label_end)).second)) continue;
    const std::span<const Term> list = keep(line);
    if (is_long && !list.empty()) long_lists_.emplace(std::pair{list.size(), list.front().text}, list);
    if (label == "Keys") keys = list;
    if (label == "Functions") functions = list;
    if (label == "Aggregate Attributes") attributes = list;
    if (label == "Results") aggregates_.try_emplace(signature(keys, functions), AggregateOutput{attributes, list});
  }
}

std::span<const Term> Description::in_full(std::span<const Term> list) const {
  const std::span<const Term> shown = shown_fields(list);
  if (shown.empty() || shown.size() == list.size()) return list;
  for (auto [entry, end] = long_lists_.equal_range({shown.size() + omitted_fields(list), shown.front().text});
       entry != end; ++entry) {
    if (std::ranges::equal(shown, entry->second.first(shown.size()), {}, &Term::text, &Term::text)) {
      return entry->second;
    }
  }
  return list;
}

Description::AggregateOutput Description::output_of(std::span<const Term> keys, std::span<const Term> functions) const {
  const auto found = aggregates_.find(signature(keys, functions));
  return found != aggregates_.end() ? found->second : AggregateOutput{};
}

}  // namespace spillway::sparkplan
