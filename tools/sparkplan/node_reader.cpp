#include "tools/sparkplan/node_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "model/config/spelling.h"

namespace spillway::sparkplan {
namespace {

using Origin = Column::Origin;

ColumnRef stacked(Row sources) {
  const auto telling = [](const ColumnRef& column) {
    return column ? 1 + (column->origin != Origin::constant ? 1 : 0) : 0;
  };
  ColumnRef model = std::ranges::max(sources, {}, telling);
  if (model && std::ranges::all_of(sources, [&](const auto& each) { return each == model; })) return model;
  Column column{.name = model ? model->name : "", .origin = Origin::stacked, .sources = std::move(sources)};
  if (model) column.type = model->type;
  return make_column(std::move(column), "");
}

template <typename Kind>
NodeKind plain(NodeText& /*text*/) {
  return Kind{};
}

template <typename Kind>
NodeKind listing_output(NodeText& text) {
  text.output = text.bind_output(text.list(0));
  return Kind{};
}

/// `Generate explode(tags#2), [id#1], true, [tag#3]`: the list of columns that it keeps may be missing.
NodeKind read_generate(NodeText& text) {
  text.output = text.bind_output(text.list(0));
  text.output.append(text.bind_output(text.list(1)));
  return Project{};
}

/// `Expand [[a#1, null, 0], [a#1, b#2, 1]], [a#1, b#3, id#4]` gives a row for each projection.
NodeKind read_expand(NodeText& text) {
  const std::span<const Term> output = text.list(1);
  std::vector<Row> sources(shown_fields(output).size());
  for (const Term& projection : text.list(0)) {
    const auto values = shown_fields(bracket({&projection, 1}, Piece::Kind::square));
    for (std::size_t place = 0; place < std::min(values.size(), sources.size()); ++place) {
      sources[place].push_back(values[place].text == "null" ? nullptr : text.scope.bind(values[place]));
    }
  }
  for (std::size_t place = 0; place < sources.size(); ++place) {
    const auto attribute = attribute_of(output[place]);
    if (attribute && !sources[place].empty()) text.scope.define(attribute->id, stacked(std::move(sources[place])));
  }
  text.output = text.bind_output(output);
  return Project{};
}

/// A union's columns take the ids of its first input's.
NodeKind read_union(NodeText& text) {
  for (std::size_t place = 0; place < text.output.columns.size(); ++place) {
    Row sources;
    for (const Output& input : text.inputs) {
      sources.push_back(place < input.columns.size() ? input.columns[place] : nullptr);
    }
    text.output.columns[place] = stacked(std::move(sources));
    if (const auto id = text.output.ids[place]) text.scope.define(*id, text.output.columns[place]);
  }
  return Union{};
}

/// `LocalLimit 100`, or `GlobalLimit -1, 5` for an offset alone.
NodeKind read_limit(NodeText& text) {
  const std::string_view line = text.node.text;
  const auto rows = leading_number(line.substr(line.find(' ') + 1));
  return rows >= 0 ? NodeKind{Limit{*rows}} : NodeKind{Filter{}};
}

/// `TakeOrderedAndProject(limit=100, orderBy=[...], output=[...])`
NodeKind read_top_k(NodeText& text) {
  const auto parts = bracket(text.arguments, Piece::Kind::round);
  text.output = text.bind_output(text.description.in_full(bracket(parts, Piece::Kind::square, 1)));
  const std::string_view limit = parts.empty() ? "" : parts.front().text;
  return Limit{std::max<std::int64_t>(leading_number(limit.substr(limit.find('=') + 1)).value_or(0), 0), true};
}

/// Keeps one buffer of its aggregate functions at a time, and gives its input's columns.
NodeKind read_observer(NodeText& text) {
  return calls_collecting_function(text.arguments) ? NodeKind{Unknown{}} : NodeKind{Filter{}};
}

NodeKind read_sort(NodeText& text) { return Sort{text.scope.bind(text.list(0))}; }

/// `ArrowEvalPython [f(a#1)#2], [pythonUDF0#3], 200`
template <PythonMode kMode>
NodeKind read_python_udf(NodeText& text) {
  text.output.append(text.bind_output(text.list(1)));
  return Python{kMode, true};
}

NodeKind read_python_window(NodeText& text) {
  text.output.append(text.bind_output(text.list(0)));
  return Python{PythonMode::groups};
}

/// The line's last list is its output. A column that keeps its name is taken to keep its size.
template <PythonMode kMode>
NodeKind read_python_map(NodeText& text) {
  std::span<const Term> listed;
  for (std::size_t nth = 0; nth < 4; ++nth) listed = text.list(nth).empty() ? listed : text.list(nth);
  text.bind_by_name(listed);
  return Python{kMode};
}

/// The value of `name = value` in `state info [ checkpoint = ..., runId = ..., opId = 0, ver = 5, numPartitions = 4]`.
std::string_view state_info(std::string_view line, std::string_view name) {
  return stated(line.substr(std::min(line.find("state info ["), line.size())), name, ",");
}

NodeKind read_state(NodeText& text, Stateful::Keeps keeps) {
  const std::string_view line = text.node.text;
  Stateful state{keeps, fmt::format("{} {}", state_info(line, "checkpoint = "), state_info(line, "opId = "))};
  const bool joins = keeps == Stateful::Keeps::both_sides;
  if (keeps == Stateful::Keeps::python_objects) read_python_map<PythonMode::batches>(text);
  if (keeps == Stateful::Keeps::keys || joins) state.keys = text.scope.bind(text.list(0));
  if (joins && text.inputs.size() == 2 && !text.has_argument("LeftSemi")) text.output.append(text.inputs.back());
  return state;
}

/// A reader that serves several operators, told which.
template <auto kRead, auto kVariant>
NodeKind told(NodeText& text) {
  return kRead(text, kVariant);
}

const std::map<std::string_view, NodeReader>& readers() {
  static const auto kReaders = [] {
    std::map<std::string_view, NodeReader> table;
    const auto add = [&](NodeReader reader, std::initializer_list<std::string_view> names) {
      for (const std::string_view name : names) table.emplace(name, reader);
    };
    add(read_scan, {"Scan", "BatchScan", "MicroBatchScan", "ContinuousScan", "DataSourceV2Scan", "ScanV2",
                    "HiveTableScan", "LocalTableScan", "Range", "CommandResult", "EmptyRelation", "OneRowRelation"});
    add(read_cache_scan, {"InMemoryTableScan"});
    add(read_exchange, {"Exchange"});
    add(read_broadcast_exchange, {"BroadcastExchange"});
    add(plain<Subquery>, {"Subquery", "SubqueryBroadcast", "SubqueryAdaptiveBroadcast", "ReusedSubquery"});
    add(plain<Filter>,
        {"Filter", "Sample", "WindowGroupLimit", "EventTimeWatermark", "UpdateEventTimeColumn", "StateStoreRestore",
         "SessionWindowStateStoreRestore", "AttachDistributedSequence", "DeltaInvariantChecker"});
    add(read_observer, {"CollectMetrics", "MergingSessions"});
    add(listing_output<Project>, {"Project", "SerializeFromObject", "MergeRows"});
    add(read_generate, {"Generate"});
    add(read_expand, {"Expand"});
    add(plain<UserFunction>, {"DeserializeToObject", "MapElements", "MapPartitions", "AppendColumns",
                              "AppendColumnsWithObject", "MapGroups", "CoGroup"});
    add(read_limit, {"LocalLimit", "GlobalLimit", "CollectLimit", "StreamingLocalLimit"});
    add(read_top_k, {"TakeOrderedAndProject"});
    add(read_union, {"Union"});
    add(plain<Coalesce>, {"Coalesce"});
    add(read_sort, {"Sort"});
    add(told<read_aggregate, Aggregate::Strategy::hash>, {"HashAggregate"});
    add(told<read_aggregate, Aggregate::Strategy::object_hash>, {"ObjectHashAggregate"});
    add(told<read_aggregate, Aggregate::Strategy::sort>, {"SortAggregate"});
    add(told<read_join, Join::Strategy::merge>, {"SortMergeJoin"});
    add(told<read_join, Join::Strategy::shuffled_hash>, {"ShuffledHashJoin"});
    add(told<read_join, Join::Strategy::broadcast_hash>, {"BroadcastHashJoin"});
    add(told<read_join, Join::Strategy::nested_loop>, {"BroadcastNestedLoopJoin"});
    add(told<read_join, Join::Strategy::cartesian>, {"CartesianProduct"});
    add(read_window, {"Window"});
    // Databricks gives it only functions such as `rank`, which need no more than the row before.
    add(listing_output<Project>, {"RunningWindowFunction"});
    add(plain<Window>, {"UpdatingSessions"});
    add(told<read_state, Stateful::Keeps::keys>,
        {"StreamingDeduplicate", "StreamingDeduplicateWithinWatermark", "StreamingGlobalLimit"});
    add(told<read_state, Stateful::Keeps::rows>, {"StateStoreSave", "SessionWindowStateStoreSave"});
    add(told<read_state, Stateful::Keeps::both_sides>, {"StreamingSymmetricHashJoin"});
    add(told<read_state, Stateful::Keeps::objects>, {"FlatMapGroupsWithState", "TransformWithState"});
    add(told<read_state, Stateful::Keeps::python_objects>,
        {"FlatMapGroupsInPandasWithState", "TransformWithStateInPandas", "TransformWithStateInPySpark"});
    add(read_python_udf<PythonMode::batches>, {"ArrowEvalPython"});
    add(read_python_udf<PythonMode::rows>, {"BatchEvalPython"});
    add(read_python_window, {"WindowInPandas", "ArrowWindowPython"});
    add(read_python_map<PythonMode::batches>, {"MapInPandas", "MapInArrow", "PythonMapInArrow", "ArrowEvalPythonUDTF"});
    add(read_python_map<PythonMode::rows>, {"BatchEvalPythonUDTF"});
    add(read_python_map<PythonMode::groups>,
        {"FlatMapGroupsInPandas", "FlatMapGroupsInArrow", "FlatMapCoGroupsInPandas", "FlatMapCoGroupsInArrow",
         "AggregateInPandas", "ArrowAggregatePython"});
    add(read_write, {"Execute"});
    add(plain<Write>, {"WriteFiles"});
    add(read_v2_write, {"AppendData", "OverwriteByExpression", "OverwritePartitionsDynamic", "WriteToDataSourceV2",
                        "ReplaceData", "WriteDelta", "CreateTableAsSelect", "ReplaceTableAsSelect",
                        "AtomicCreateTableAsSelect", "AtomicReplaceTableAsSelect"});
    return table;
  }();
  return kReaders;
}

}  // namespace

std::span<const Term> NodeText::list(std::size_t nth) const {
  return description.in_full(bracket(arguments, Piece::Kind::square, nth));
}

bool NodeText::has_argument(std::string_view word) const {
  return std::ranges::any_of(arguments, [&](const Term& argument) { return leading_words(argument) == word; });
}

Output NodeText::bind_output(std::span<const Term> expressions) const {
  Output bound;
  for (const Term& expression : shown_fields(expressions)) {
    const auto attribute = attribute_of(expression);
    bound.add(scope.bind(expression), attribute ? std::optional{attribute->id} : std::nullopt);
  }
  const std::size_t count = bound.columns.size() + omitted_fields(expressions);
  if (count == bound.columns.size()) return bound;
  const std::set<ColumnRef> shown{bound.columns.begin(), bound.columns.end()};
  for (std::size_t place = 0; place < output.columns.size() && bound.columns.size() < count; ++place) {
    if (!shown.contains(output.columns[place])) bound.add(output.columns[place], output.ids[place]);
  }
  bound.columns.resize(count, make_column({"...", DataType::of(DataType::Kind::unknown)}, node.text));
  bound.ids.resize(count);
  return bound;
}

void NodeText::bind_by_name(std::span<const Term> listed) {
  std::map<std::string_view, ColumnRef> by_name;
  for (const ColumnRef& column : output.columns) by_name.emplace(column->name, column);
  for (const Term& term : listed) {
    const auto attribute = attribute_of(term);
    if (attribute && by_name.contains(attribute->name) && !scope.defines(attribute->id))
      scope.define(attribute->id, by_name[attribute->name]);
  }
  output = bind_output(listed);
}

void NodeText::define(const Term& attribute, ColumnRef column, Output& into) const {
  const auto named = attribute_of(attribute);
  if (named) scope.define(named->id, column);
  into.add(std::move(column), named ? std::optional{named->id} : std::nullopt);
}

std::string unknown_function(std::string_view name) { return fmt::format("the function {}", first_bytes(name, 60)); }

NodeReader reader_for(std::string_view name) {
  const auto found = readers().find(name);
  return found != readers().end() ? found->second : plain<Unknown>;
}

}  // namespace spillway::sparkplan
