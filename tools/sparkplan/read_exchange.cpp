#include <array>

#include "tools/sparkplan/node_reader.h"

namespace spillway::sparkplan {
namespace {

/// Adds the columns that `input[2, int, true]` names, however deep in `terms`. Recursion is bounded by the limit on
/// how deep brackets nest.
void add_bound_references(std::span<const Term> terms, const Row& input, Row& found) {
  for (const Term& term : terms) {
    for (const Piece& piece : term.pieces) {
      const auto place =
          piece.kind == Piece::Kind::square && !piece.items.empty() ? leading_number(piece.text) : std::nullopt;
      if (place >= 0 && place < std::ssize(input)) found.push_back(input[static_cast<std::size_t>(*place)]);
      add_bound_references(piece.items, input, found);
    }
  }
}

}  // namespace

// Exchange hashpartitioning(k#1, 200), ENSURE_REQUIREMENTS, [plan_id=7]
NodeKind read_exchange(NodeText& text) {
  constexpr auto kPartitionings = std::to_array<std::pair<std::string_view, Partitioning>>(
      {{" hashpartitioning", Partitioning::hash},
       {" shufflepartitionidpassthrough", Partitioning::hash},
       {" rangepartitioning", Partitioning::range},
       {" RoundRobinPartitioning", Partitioning::round_robin}});
  constexpr auto kOrigins = std::to_array<std::pair<std::string_view, ShuffleOrigin>>(
      {{"ENSURE_REQUIREMENTS", ShuffleOrigin::planner},
       {"REQUIRED_BY_STATEFUL_OPERATOR", ShuffleOrigin::planner},
       {"REPARTITION", ShuffleOrigin::repartition},
       {"REPARTITION_BY_COL", ShuffleOrigin::repartition},
       {"REPARTITION_BY_NUM", ShuffleOrigin::repartition},
       {"REPARTITION_WITH_NUM", ShuffleOrigin::repartition},
       {"REBALANCE_PARTITIONS_BY_COL", ShuffleOrigin::rebalance},
       {"REBALANCE_PARTITIONS_BY_NONE", ShuffleOrigin::rebalance}});
  Exchange exchange;
  for (const auto& [word, origin] : kOrigins) {
    if (text.has_argument(word)) exchange.origin = origin;
  }
  exchange.count_given = text.has_argument("REPARTITION_BY_NUM") || text.has_argument("REPARTITION_WITH_NUM") ||
                         text.has_argument("REQUIRED_BY_STATEFUL_OPERATOR");
  // Spark 2 may name its coordinator first: `Exchange(coordinator id: 1) hashpartitioning(...)`.
  const std::span<const Piece> pieces = text.arguments.empty() ? std::span<const Piece>{} : text.arguments[0].pieces;
  if (pieces.size() < 2 || pieces.back().items.empty()) return exchange;
  const std::span<const Term> arguments = pieces.back().items;
  for (const auto& [word, partitioning] : kPartitionings) {
    if (!pieces[pieces.size() - 2].text.ends_with(word)) continue;
    exchange.partitioning = partitioning;
    exchange.partitions = leading_number(arguments.back().text);
    exchange.keys = text.scope.bind(arguments.first(arguments.size() - 1));
  }
  return exchange;
}

// BroadcastExchange HashedRelationBroadcastMode(List(cast(input[0, int, false] as bigint)),false)
NodeKind read_broadcast_exchange(NodeText& text) {
  const auto keys = bracket(bracket(text.arguments, Piece::Kind::round), Piece::Kind::round);
  BroadcastExchange exchange{.hashed = !keys.empty()};
  // Spark has already packed small integers into one bigint.
  exchange.packed = keys.empty() || (keys.size() == 1 && keys.front().text.find("bigint") != std::string_view::npos);
  for (const Term& key : keys) {
    const std::size_t before = exchange.keys.size();
    if (leading_words(key) != "isnull") add_bound_references({&key, 1}, text.output.columns, exchange.keys);
    if (exchange.keys.size() == before) exchange.keys.push_back(text.scope.bind(key));
  }
  return exchange;
}

}  // namespace spillway::sparkplan
