#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/eventlog/observed_run.h"
#include "tools/sparkplan/nodes.h"

namespace spillway::sparkplan {

using NodeIndex = std::size_t;

/// The SQL metrics that inference reads, whatever a version of Spark calls them.
enum class Metric {
  output_rows,
  peak_memory,
  spill_size,
  data_size,  ///< of an exchange's rows in memory, or of a broadcast's table
  records_written,
  records_read,
  files_read,
  file_bytes_read,
  build_side_bytes,
  bytes_sent_to_python,
  bytes_returned_from_python,
  files_written,
  state_rows,
  state_rows_written,
  state_rows_removed,
  state_memory,  ///< the memoryUsedBytes of a progress report
  newest_state_memory,
};

struct Node {
  NodeKind kind;
  std::string name;               ///< Spark's, without the table or command that may follow it
  std::vector<NodeIndex> inputs;  ///< all before it
  Row output;
  std::vector<eventlog::PlanMetric> metrics;
  std::string codegen_stage;  ///< such as "WholeStageCodegen (3)"; empty for a node that runs no generated code
  bool calls_udf = false;
  std::string unknown;  ///< a function, frame or sink of a known operator whose memory is not known, if any

  [[nodiscard]] std::optional<eventlog::AccumulatorId> metric(Metric wanted) const;

  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&kind);
  }
};

/// A physical plan without its wrappers, as a graph: a reused exchange or subquery is one node with several readers.
/// Subqueries are nodes that no other has as an input.
struct BoundPlan {
  std::vector<Node> nodes;
};

/// `descriptions` are the `physicalPlanDescription` of any versions of the plan. A limit or a top-k shuffles its rows
/// to one task unless the driver collects them, which only its metrics show: `was_updated` tells of those.
BoundPlan bind_plan(const eventlog::Plan& plan, std::span<const std::string_view> descriptions,
                    const std::function<bool(eventlog::AccumulatorId)>& was_updated);

/// For each node, the root of the part of the plan that one stage runs with it: an exchange, or the top of a query.
std::vector<NodeIndex> fragment_roots(const BoundPlan& plan);

/// The last name in `InMemoryFileIndex(1 paths)[s3://bucket/sales/day=3/part-0.parquet]` that is no partition or part
/// file. The rest of an address may hold a password.
std::string_view table_at(std::string_view location);

/// A line for each node, with its inputs and the names and types of its columns.
std::string to_string(const BoundPlan& plan);

}  // namespace spillway::sparkplan
