#include <map>

#include "tools/sparkplan/functions.h"
#include "tools/sparkplan/node_reader.h"

namespace spillway::sparkplan {

// SortMergeJoin(skew=true) [a#1], [b#2], LeftSemi, (c#3 < d#4)
// BroadcastHashJoin [a#1], [b#2], LeftAnti, BuildRight, true
// BroadcastNestedLoopJoin BuildRight, Inner, (c#3 < d#4)
NodeKind read_join(NodeText& text, Join::Strategy strategy) {
  constexpr std::string_view kExistence = "ExistenceJoin";
  using enum JoinType;
  static const std::map<std::string_view, JoinType> kTypes{
      {"Inner", inner},          {"LeftOuter", left_outer}, {"LeftSingle", left_outer}, {"RightOuter", right_outer},
      {"FullOuter", full_outer}, {"LeftSemi", left_semi},   {kExistence, left_semi},    {"LeftAnti", left_anti},
      {"Cross", cross}};
  Join join{.strategy = strategy, .skewed = text.node.name.ends_with("(skew=true)")};
  const bool has_keys = strategy != Join::Strategy::nested_loop && strategy != Join::Strategy::cartesian;
  if (has_keys) {
    join.left_keys = text.scope.bind(text.list(0));
    join.right_keys = text.scope.bind(text.list(1));
  }
  std::span<const Term> existence;
  for (std::size_t place = has_keys ? 2 : 0; place < text.arguments.size(); ++place) {
    const Term& argument = text.arguments[place];
    const std::string_view word = leading_words(argument);
    if (word == kExistence) existence = bracket({&argument, 1}, Piece::Kind::round);
    if (kTypes.contains(word)) {
      join.type = kTypes.at(word);
    } else if (word.ends_with("BuildLeft")) {
      join.build = Side::left;
    } else if (argument.pieces.size() > 1 || word.empty()) {
      join.has_condition = true;
    } else if (word == "true") {
      join.null_aware = strategy == Join::Strategy::broadcast_hash;
    }
  }
  if (!existence.empty()) text.define(existence.front(), literal("true"), text.output);
  if (text.inputs.size() > 1 && join.type != JoinType::left_semi && join.type != JoinType::left_anti) {
    text.output.append(text.inputs[1]);
  }
  return join;
}

}  // namespace spillway::sparkplan
