#pragma once

#include <span>
#include <vector>

#include "tools/sparkplan/bound_plan.h"
#include "tools/sparkplan/description.h"
#include "tools/sparkplan/scope.h"

namespace spillway::sparkplan {

/// A node's columns, each with the expression id by which its readers name it, where the plan shows that.
struct Output {
  Row columns;
  std::vector<std::optional<std::int64_t>> ids;

  void add(ColumnRef column, std::optional<std::int64_t> id) {
    columns.push_back(std::move(column));
    ids.push_back(id);
  }
  void append(const Output& more) {
    columns.insert(columns.end(), more.columns.begin(), more.columns.end());
    ids.insert(ids.end(), more.ids.begin(), more.ids.end());
  }
};

/// One node's line, while it is being bound.
struct NodeText {
  /// The `nth` list in square brackets, in full if the description has it.
  [[nodiscard]] std::span<const Term> list(std::size_t nth) const;
  /// Whether one of the line's arguments is this word.
  [[nodiscard]] bool has_argument(std::string_view word) const;
  /// Binds expressions that the node gives out. Columns that Spark left out of the list are taken from the input.
  [[nodiscard]] Output bind_output(std::span<const Term> expressions) const;
  /// Makes these columns its output. One that has a new id and the name of an input's column is that column.
  void bind_by_name(std::span<const Term> listed);
  /// Gives `column` the id of `attribute`.
  void define(const Term& attribute, ColumnRef column, Output& into) const;

  const eventlog::PlanNode& node;
  List arguments;
  std::vector<Output> inputs;
  Scope& scope;
  const Description& description;
  Output output;        ///< that of its first input, until its reader sets another
  std::string unknown;  ///< as in Node
};

/// Reads a node's kind from its line, and sets its output.
using NodeReader = NodeKind (*)(NodeText&);

/// The reader for the operator of that name, which is `Unknown` for a name that is in no row of the table.
NodeReader reader_for(std::string_view name);

/// How a report names a function whose buffer is not known.
std::string unknown_function(std::string_view name);

NodeKind read_scan(NodeText& text);
NodeKind read_cache_scan(NodeText& text);
NodeKind read_exchange(NodeText& text);
NodeKind read_broadcast_exchange(NodeText& text);
NodeKind read_aggregate(NodeText& text, Aggregate::Strategy strategy);
NodeKind read_join(NodeText& text, Join::Strategy strategy);
NodeKind read_window(NodeText& text);
NodeKind read_write(NodeText& text);
NodeKind read_v2_write(NodeText& text);

}  // namespace spillway::sparkplan
