#include <algorithm>
#include <limits>
#include <numeric>
#include <set>

#include "tools/inference/attribute/stage_reader.h"

namespace spillway::inference {
namespace {

using sparkplan::Node;
using sparkplan::NodeIndex;

/// Walks a fragment from its root, beside the stage's RDDs, which tell what the plan does not: which caches were
/// filled, and which tasks ran which branch. Recursion is bounded by the limit on how deep a log's lines nest.
struct FragmentWalk {
  /// What a node learns from those above it.
  struct Context {
    std::shared_ptr<const Tasks> tasks;
    std::multiset<NodeIndex> readers;  ///< the exchanges that these tasks read, once for each reader
    bool follows_shape = true;         ///< false where the tasks are not the partitions of what they read
    /// The partitions of the stage that run this branch of a union.
    std::pair<int, int> partitions{0, std::numeric_limits<int>::max()};
  };

  StageReader& reader;
  Fragment fragment;
  const std::vector<Node>& nodes = fragment.plan->nodes;
  std::set<std::size_t> given;  ///< places among the stage's RDDs

  /// The inputs of a node that run in its tasks.
  [[nodiscard]] std::vector<NodeIndex> streamed_inputs(NodeIndex index) const {
    std::vector<NodeIndex> inputs = nodes[index].inputs;
    std::erase_if(inputs, [&](NodeIndex input) { return nodes[input].as<sparkplan::BroadcastExchange>(); });
    return inputs;
  }

  [[nodiscard]] std::multiset<NodeIndex> shuffle_readers(NodeIndex index) const {
    if (nodes[index].as<sparkplan::ShuffleReader>()) return {nodes[index].inputs.front()};
    std::multiset<NodeIndex> exchanges;
    for (const NodeIndex input : streamed_inputs(index)) exchanges.merge(shuffle_readers(input));
    return exchanges;
  }

  /// The next RDD from the top that passes the test and was not given out before.
  const ObservedRdd* next_rdd(const std::function<bool(const ObservedRdd&)>& test) {
    for (std::size_t place = 0; place < reader.rdds.size(); ++place) {
      if (test(*reader.rdds[place]) && given.insert(place).second) return reader.rdds[place];
    }
    return nullptr;
  }

  /// A context for each input of a union or a cartesian product, if its RDD shows that they ran in different tasks.
  std::vector<Context> divided(const Node& node, const Context& whole) {
    const auto* join = node.as<sparkplan::Join>();
    const bool pairs = join != nullptr && join->strategy == sparkplan::Join::Strategy::cartesian;
    if (!pairs && !node.as<sparkplan::Union>()) return {};
    const ObservedRdd* rdd =
        next_rdd([&](const ObservedRdd& each) { return each.name.ends_with(pairs ? "CartesianRDD" : "UnionRDD"); });
    std::vector<std::size_t> counts;
    for (const int id : rdd != nullptr ? rdd->parents : std::vector<int>{}) {
      const auto* parent = find_in(reader.rdd_by_id, id);
      if (parent != nullptr && (*parent)->partitions > 0) counts.push_back((*parent)->partitions);
    }
    if (counts.size() != node.inputs.size() || !whole.follows_shape || (pairs && counts.size() != 2)) return {};
    if (whole.tasks->size() != (pairs ? counts[0] * counts[1] : std::reduce(counts.begin(), counts.end()))) return {};

    std::vector<Context> parts;
    for (std::size_t input = 0, first = 0; input < counts.size(); first += pairs ? 0 : counts[input], ++input) {
      const std::size_t stride = pairs && input == 0 ? counts[1] : 1;
      Tasks tasks(counts[input]);
      for (std::size_t place = 0; place < tasks.size(); ++place)
        tasks[place] = (*whole.tasks)[first + (place * stride)];
      const int from = whole.partitions.first + static_cast<int>(first);
      parts.push_back({std::make_shared<const Tasks>(tasks), shuffle_readers(node.inputs[input]), true,
                       pairs ? whole.partitions : std::pair{from, from + static_cast<int>(tasks.size())}});
    }
    return parts;
  }

  std::size_t run_node(const Node& node, std::vector<std::size_t> inputs, const Context& context,
                       const PlanOperator& role = {}) {
    const std::size_t op = reader.add({role, &node, &node.output, std::move(inputs), context.tasks});
    ObservedOperator& added = reader.at(op);
    RowCount& rows = added.rows;
    if (node.as<sparkplan::Union>()) {
      rows = {};
      for (const std::size_t input : added.inputs)
        rows = {rows.total + reader.at(input).rows.total, rows.seen + reader.at(input).rows.seen};
    } else if (const auto* limit = node.as<sparkplan::Limit>()) {
      const double most = number(limit->rows);
      rows.total = std::min(rows.total, most * number(added.tasks->size()));
      rows.seen = std::min(rows.seen, most * successes_in(*added.tasks));
      if (rows.by_task)
        rows.by_task = [most, all = rows.by_task](const auto& task) { return std::min(all(task), most); };
    }
    if (node.metric(Metric::output_rows) && !node.as<sparkplan::Write>())
      reader.recount(op, added.total(Metric::output_rows), added.count(Metric::output_rows));
    return op;
  }

  std::size_t walk(NodeIndex index, const Context& context) {
    const Node& node = nodes[index];
    if (node.as<sparkplan::ShuffleReader>()) return read_shuffle(node, context);
    if (node.as<sparkplan::CacheScan>()) return read_cache(index, context);
    if (streamed_inputs(index).empty() || node.as<sparkplan::Scan>()) return read_source(index, context);

    const std::vector<Context> parts = divided(node, context);
    PlanOperator role{.inputs_share_tasks = parts.empty()};
    Context beneath = context;
    if (node.as<sparkplan::Coalesce>()) beneath.follows_shape = false;
    std::vector<std::size_t> inputs;
    for (std::size_t place = 0; place < node.inputs.size(); ++place) {
      if (const Node& input = nodes[node.inputs[place]]; input.as<sparkplan::BroadcastExchange>()) {
        role.broadcast = written_by(input) ? *written_by(input) : reader.new_broadcast(input, std::nullopt);
      } else {
        inputs.push_back(walk(node.inputs[place], parts.empty() ? beneath : parts[place]));
      }
    }
    return run_node(node, inputs, context, role);
  }

  /// Null unless an earlier stage has written the exchange.
  [[nodiscard]] const DatasetIndex* written_by(const Node& exchange) const {
    if (exchange.metrics.empty()) return nullptr;
    return find_in(reader.exchanges, std::pair{exchange.kind.index(), exchange.metrics.front().id});
  }

  std::size_t read_shuffle(const Node& node, const Context& context) {
    const DatasetIndex* written = written_by(nodes[node.inputs.front()]);
    // Every reader of an exchange adds to the same metric. Spark 2 has none.
    const auto metric = node.metric(Metric::records_read);
    const double sharers = metric ? std::max(number(context.readers.count(node.inputs.front())), 1.0) : 1;
    const TaskCount all = metric || !written ? counted_by(metric) : reader.share_of_records(*written);
    const TaskCount rows = [all, sharers, range = context.partitions](const ObservedTask& task) {
      return task.partition >= range.first && task.partition < range.second ? all(task) / sharers : 0;
    };
    ObservedOperator read{SourceInput{}, &node, &node.output, {}, context.tasks};
    if (written == nullptr) return reader.add_read(std::move(read), rows);
    const ObservedShuffle& shuffle = reader.observed.shuffles[*written];
    read.role = SourceInput{.origin = shuffle.written_at};
    if (!context.follows_shape) return reader.add_read(std::move(read), rows);
    read.role = ShuffleRead{*written, node.as<sparkplan::ShuffleReader>()->local};
    return reader.add_read(std::move(read), rows, shuffle.rows);
  }

  std::size_t read_blocks(DatasetIndex cache, const Node& scan, const Context& context) {
    const ObservedOperator& fill = reader.fill_of(cache);
    const std::size_t blocks = reader.add_read({CacheRead{cache}, nullptr, fill.columns, {}, context.tasks},
                                               counted_by(scan.metric(Metric::output_rows)), fill.rows.total);
    return run_node(scan, {blocks}, context);
  }

  std::size_t read_cache(NodeIndex index, const Context& context) {
    const Node& node = nodes[index];
    const ObservedRdd* rdd = next_rdd(is_persisted);
    const std::optional<DatasetIndex> filled = rdd != nullptr ? reader.filled_cache(*rdd) : std::nullopt;
    if (filled && context.follows_shape) return read_blocks(*filled, node, context);
    if (rdd == nullptr || node.inputs.empty() || reader.caches.contains(rdd->id)) return read_source(index, context);
    const std::size_t cached = reader.add_cache(walk(node.inputs.front(), context), *rdd, true);
    return index == fragment.root && rdd == reader.stage().last_rdd ? cached : run_node(node, {cached}, context);
  }

  std::size_t read_source(NodeIndex index, const Context& context) {
    const Node& node = nodes[index];
    const auto* scan = node.as<sparkplan::Scan>();
    if (scan != nullptr && scan->source == sparkplan::Scan::Of::rdd) {
      if (const auto feeder = std::exchange(fragment.feeder, nullptr))
        return run_node(node, {reader.add_fragment(*feeder)}, context);
      const ObservedRdd* checkpoint = next_rdd([&](const ObservedRdd& rdd) {
        const auto cache = reader.filled_cache(rdd);
        return context.follows_shape && cache && !reader.observed.caches[*cache].columnar &&
               rdd.name == "MapPartitionsRDD" && reader.fill_of(*cache).columns != nullptr;
      });
      if (checkpoint != nullptr) return read_blocks(*reader.filled_cache(*checkpoint), node, context);
      if (is_only_leaf(index, fragment.root)) return run_node(node, {reader.add_rdds()}, context);
    }
    SourceInput source{scan != nullptr ? scan->table : ""};
    const auto count = reader.driver_metric(node, Metric::files_read);
    const auto bytes = reader.driver_metric(node, Metric::file_bytes_read);
    if (count && bytes && context.follows_shape) source.files = {std::llround(*count), Bytes::checked(*bytes)};
    const std::size_t read = reader.add_read({std::move(source), &node, &node.output, {}, context.tasks},
                                             counted_by(node.metric(Metric::output_rows)));
    if (!node.as<sparkplan::Unknown>()) return read;
    return reader.add({PlanOperator{}, &node, &node.output, {read}, context.tasks});
  }

  /// Whether all the stage's RDDs that the plan does not show lie beneath this scan.
  [[nodiscard]] bool is_only_leaf(NodeIndex scan, NodeIndex top) const {
    const std::vector<NodeIndex> inputs = streamed_inputs(top);
    return top == scan ||
           (inputs.size() == 1 && !nodes[top].as<sparkplan::CacheScan>() && is_only_leaf(scan, inputs[0]));
  }
};

}  // namespace

std::size_t StageReader::add_fragment(const Fragment& fragment) {
  FragmentWalk walk{*this, fragment};
  return walk.walk(fragment.root, {all_tasks, walk.shuffle_readers(fragment.root), !stage().partial});
}

}  // namespace spillway::inference
