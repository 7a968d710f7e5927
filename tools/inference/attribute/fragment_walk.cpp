#include <algorithm>
#include <limits>
#include <numeric>
#include <set>

#include "tools/inference/attribute/stage_reader.h"

namespace spillway::inference {

using eventlog::ObservedRdd;
using eventlog::ObservedTask;
using sparkplan::Metric;
using sparkplan::Node;
using sparkplan::NodeIndex;

/// Walks a fragment from its root, beside the stage's RDDs, which tell what the plan does not: which caches were
/// filled, and which tasks ran which branch. Recursion is bounded by the limit on how deep a log's lines nest.
class StageReader::FragmentWalk {
 public:
  FragmentWalk(StageReader& reader, const Fragment& fragment)
      : reader_{reader}, nodes_{fragment.plan->nodes}, root_{fragment.root}, feeder_{fragment.feeder} {}

  std::size_t run() {
    return walk(root_, {.tasks = reader_.all_tasks_,
                        .readers = shuffle_readers(root_),
                        .follows_shape = !reader_.stage().logged.partial});
  }

 private:
  /// What a node learns from those above it.
  struct Context {
    std::shared_ptr<const Tasks> tasks;
    std::multiset<NodeIndex> readers;  ///< the exchanges that these tasks read, once for each reader
    bool follows_shape = true;         ///< false where the tasks are not the partitions of what they read
    /// The partitions of the stage that run this branch of a union.
    std::pair<int, int> partitions{0, std::numeric_limits<int>::max()};
  };

  [[nodiscard]] std::multiset<NodeIndex> shuffle_readers(NodeIndex root) const {
    std::multiset<NodeIndex> exchanges;
    for (std::vector<NodeIndex> waiting{root}; !waiting.empty();) {
      const Node& node = nodes_[waiting.back()];
      waiting.pop_back();
      if (node.as<sparkplan::ShuffleReader>() != nullptr) {
        exchanges.insert(node.inputs.front());
        continue;
      }
      std::ranges::copy_if(node.inputs, std::back_inserter(waiting), [&](NodeIndex each) { return !broadcasts(each); });
    }
    return exchanges;
  }

  [[nodiscard]] bool broadcasts(NodeIndex node) const {
    return nodes_[node].as<sparkplan::BroadcastExchange>() != nullptr;
  }

  /// The next RDD from the top that passes the test and was not given out before.
  template <typename Test>
  const ObservedRdd* next_rdd(Test test) {
    for (std::size_t place = 0; place < reader_.rdds_.size(); ++place) {
      if (test(*reader_.rdds_[place]) && given_.insert(place).second) return reader_.rdds_[place];
    }
    return nullptr;
  }

  /// The partition count of each input of the next RDD with `word` in its name. Empty unless it has `inputs` of them.
  std::vector<std::size_t> input_partitions(std::string_view word, std::size_t inputs) {
    const ObservedRdd* rdd = next_rdd([&](const ObservedRdd& each) { return each.name.ends_with(word); });
    std::vector<std::size_t> counts;
    for (const int id : rdd != nullptr ? rdd->parents : std::vector<int>{}) {
      const auto parent = reader_.rdd_by_id_.find(id);
      if (parent != reader_.rdd_by_id_.end() && parent->second->partitions > 0) {
        counts.push_back(static_cast<std::size_t>(parent->second->partitions));
      }
    }
    return counts.size() == inputs ? counts : std::vector<std::size_t>{};
  }

  [[nodiscard]] Context part_of(const Context& whole, NodeIndex input, std::size_t first, std::size_t count,
                                std::size_t stride) const {
    Tasks tasks(count);
    for (std::size_t place = 0; place < count; ++place) tasks[place] = (*whole.tasks)[first + (place * stride)];
    return {std::make_shared<const Tasks>(std::move(tasks)), shuffle_readers(input), true, whole.partitions};
  }

  /// A context for each input where they run in different tasks, and none where they share them.
  std::vector<Context> divided(const Node& node, const Context& context) {
    const auto* join = node.as<sparkplan::Join>();
    const std::size_t tasks = context.follows_shape ? context.tasks->size() : 0;
    std::vector<Context> parts;
    if (join != nullptr && join->strategy == sparkplan::Join::Strategy::cartesian) {
      const auto counts = input_partitions("CartesianRDD", 2);
      if (counts.empty() || node.inputs.size() != 2 || counts[0] * counts[1] != tasks) return {};
      parts = {part_of(context, node.inputs[0], 0, counts[0], counts[1]),
               part_of(context, node.inputs[1], 0, counts[1], 1)};
    } else if (node.as<sparkplan::Union>() != nullptr) {
      const auto counts = input_partitions("UnionRDD", node.inputs.size());
      if (counts.empty() || std::accumulate(counts.begin(), counts.end(), std::size_t{0}) != tasks) return {};
      std::size_t first = 0;
      for (std::size_t input = 0; input < counts.size(); first += counts[input++]) {
        parts.push_back(part_of(context, node.inputs[input], first, counts[input], 1));
        const int from = context.partitions.first + static_cast<int>(first);
        parts.back().partitions = {from, from + static_cast<int>(counts[input])};
      }
    }
    return parts;
  }

  std::size_t counted(std::size_t op) {
    const ObservedOperator& added = reader_.at(op);
    if (added.node->metric(Metric::output_rows) && added.runs<sparkplan::Write>() == nullptr) {
      reader_.recount(op, added.total(Metric::output_rows), added.count(Metric::output_rows));
    }
    return op;
  }

  std::size_t run_node(const Node& node, std::vector<std::size_t> inputs, const Context& context,
                       const PlanOperator& role = {}) {
    return reader_.add({role, &node, &node.output, std::move(inputs), context.tasks});
  }

  std::size_t walk(NodeIndex index, const Context& context) {
    const Node& node = nodes_[index];
    if (node.as<sparkplan::ShuffleReader>() != nullptr) return read_shuffle(node, context);
    if (node.as<sparkplan::CacheScan>() != nullptr) return read_cache(index, context);
    if (node.inputs.empty() || node.as<sparkplan::Scan>() != nullptr) return read_source(index, context);

    PlanOperator role;
    const std::vector<Context> parts = divided(node, context);
    role.inputs_share_tasks = parts.empty();
    Context beneath = context;
    if (node.as<sparkplan::Coalesce>() != nullptr) beneath.follows_shape = false;
    std::vector<std::size_t> inputs;
    for (std::size_t place = 0; place < node.inputs.size(); ++place) {
      const NodeIndex input = node.inputs[place];
      if (broadcasts(input)) {
        role.broadcast = broadcast_of(nodes_[input]);
      } else {
        inputs.push_back(walk(input, parts.empty() ? beneath : parts[place]));
      }
    }
    if (inputs.empty()) return read_source(index, context);
    const std::size_t op = run_node(node, inputs, context, role);
    if (node.as<sparkplan::Union>() != nullptr) add_up(op);
    if (const auto* limit = node.as<sparkplan::Limit>()) limit_rows(op, limit->rows);
    return counted(op);
  }

  void add_up(std::size_t op) {
    RowCount all;
    for (const std::size_t input : reader_.at(op).inputs) {
      all.total += reader_.at(input).rows.total;
      all.seen += reader_.at(input).rows.seen;
    }
    reader_.at(op).rows = all;
  }

  void limit_rows(std::size_t op, std::int64_t each_task) {
    ObservedOperator& limit = reader_.at(op);
    const double most = number(each_task);
    RowCount rows{std::min(limit.rows.total, most * static_cast<double>(limit.tasks->size())),
                  std::min(limit.rows.seen, most * successes_in(*limit.tasks))};
    if (limit.rows.by_task) {
      rows.by_task = [most, all = limit.rows.by_task](const ObservedTask& task) { return std::min(all(task), most); };
    }
    limit.rows = std::move(rows);
  }

  DatasetIndex broadcast_of(const Node& exchange) {
    const auto known = reader_.names_->broadcasts.find(name_of_exchange(exchange));
    return known != reader_.names_->broadcasts.end() ? known->second : reader_.add_broadcast(exchange, std::nullopt);
  }

  std::size_t read_shuffle(const Node& node, const Context& context) {
    const auto written = reader_.names_->shuffles.find(name_of_exchange(nodes_[node.inputs.front()]));
    const bool logged = written != reader_.names_->shuffles.end();
    // Every reader of an exchange adds to the same metric. Spark 2 has none.
    const auto readers = static_cast<double>(std::max<std::size_t>(context.readers.count(node.inputs.front()), 1));
    const auto metric = node.metric(Metric::records_read);
    TaskCount rows = [all = metric || !logged ? counted_by(metric) : reader_.share_of_records(written->second),
                      sharers = metric ? readers : 1, range = context.partitions](const ObservedTask& task) {
      return task.partition >= range.first && task.partition < range.second ? all(task) / sharers : 0;
    };
    ObservedOperator read{SourceInput{}, &node, &node.output, {}, context.tasks};
    if (!logged) return reader_.add_read(std::move(read), std::move(rows));
    const ObservedShuffle& shuffle = reader_.observations_->shuffles[written->second];
    if (!context.follows_shape) {
      read.role = SourceInput{.origin = shuffle.written_at};
      return reader_.add_read(std::move(read), std::move(rows));
    }
    const auto& how = std::get<sparkplan::ShuffleReader>(node.kind);
    read.role = ShuffleInput{written->second, how.local, how.skewed};
    return reader_.add_read(std::move(read), std::move(rows), shuffle.rows);
  }

  std::size_t read_blocks(DatasetIndex cache, const Node& scan, const Context& context) {
    const ObservedOperator& fill = reader_.observations_->at(reader_.observations_->caches[cache].filled_at);
    return reader_.add_read({CacheInput{cache}, nullptr, fill.columns, {}, context.tasks},
                            counted_by(scan.metric(Metric::output_rows)), fill.rows.total);
  }

  std::size_t read_cache(NodeIndex index, const Context& context) {
    const Node& node = nodes_[index];
    const ObservedRdd* rdd = next_rdd(is_persisted);
    const std::optional<DatasetIndex> filled = rdd != nullptr ? reader_.filled_cache(*rdd) : std::nullopt;
    const TaskCount rows = counted_by(node.metric(Metric::output_rows));
    std::size_t cached = 0;
    if (filled && context.follows_shape) {
      cached = read_blocks(*filled, node, context);
    } else if (rdd == nullptr || node.inputs.empty() || reader_.names_->caches.contains(rdd->id)) {
      return reader_.add_read({SourceInput{}, &node, &node.output, {}, context.tasks}, rows);
    } else {
      cached = reader_.fill_cache(walk(node.inputs.front(), context), *rdd, true);
      if (index == root_ && rdd == reader_.stage().logged.last_rdd) return cached;
    }
    return counted(run_node(node, {cached}, context));
  }

  std::size_t read_source(NodeIndex index, const Context& context) {
    const Node& node = nodes_[index];
    const auto* scan = node.as<sparkplan::Scan>();
    if (scan != nullptr && scan->source == sparkplan::Scan::Of::rdd && feeder_) {
      const std::shared_ptr<const Fragment> feeder = std::exchange(feeder_, nullptr);
      return counted(run_node(node, {FragmentWalk{reader_, *feeder}.run()}, context));
    }
    if (scan != nullptr && scan->source == sparkplan::Scan::Of::rdd && context.follows_shape) {
      const ObservedRdd* checkpoint = next_rdd([&](const ObservedRdd& rdd) {
        const auto cache = reader_.filled_cache(rdd);
        return cache && !reader_.observations_->caches[*cache].columnar && rdd.name == "MapPartitionsRDD" &&
               reader_.observations_->at(reader_.observations_->caches[*cache].filled_at).columns != nullptr;
      });
      if (checkpoint != nullptr)
        return counted(run_node(node, {read_blocks(*reader_.filled_cache(*checkpoint), node, context)}, context));
    }
    if (scan != nullptr && scan->source == sparkplan::Scan::Of::rdd && is_only_leaf(index)) {
      return counted(run_node(node, {reader_.add_rdds()}, context));
    }
    SourceInput source{scan != nullptr ? scan->table : ""};
    const auto count = reader_.driver_metric(node, Metric::files_read);
    const auto bytes = reader_.driver_metric(node, Metric::file_bytes_read);
    if (count && bytes && context.follows_shape)
      source.files = {static_cast<std::int64_t>(*count), Bytes::checked(*bytes)};
    const std::size_t read = reader_.add_read({std::move(source), &node, &node.output, {}, context.tasks},
                                              counted_by(node.metric(Metric::output_rows)));
    return node.as<sparkplan::Unknown>() != nullptr ? run_node(node, {read}, context) : read;
  }

  /// Whether all the stage's RDDs that the plan does not show lie beneath this scan.
  [[nodiscard]] bool is_only_leaf(NodeIndex scan) const {
    NodeIndex index = root_;
    while (index != scan) {
      std::vector<NodeIndex> inputs = nodes_[index].inputs;
      std::erase_if(inputs, [&](NodeIndex input) { return broadcasts(input); });
      if (inputs.size() != 1 || nodes_[index].as<sparkplan::CacheScan>() != nullptr) return false;
      index = inputs.front();
    }
    return true;
  }

  StageReader& reader_;
  const std::vector<Node>& nodes_;
  NodeIndex root_;
  std::shared_ptr<const Fragment> feeder_;
  std::set<std::size_t> given_;
};

std::size_t StageReader::add_fragment(const Fragment& fragment) { return FragmentWalk{*this, fragment}.run(); }

}  // namespace spillway::inference
