#include "tools/sparkplan/node_reader.h"

namespace spillway::sparkplan {

// HashAggregate(keys=[shop#1], functions=[partial_sum(price#2), merge_count(1)])
NodeKind read_aggregate(NodeText& text, Aggregate::Strategy strategy) {
  const auto parts = bracket(text.arguments, Piece::Kind::round);
  const auto keys = text.description.in_full(bracket(parts, Piece::Kind::square, 0));
  const auto functions = text.description.in_full(bracket(parts, Piece::Kind::square, 1));
  Output output = text.bind_output(keys);
  Aggregate aggregate{.strategy = strategy, .keys = output.columns, .gives_buffers = true, .takes_buffers = true};
  Row finished;
  for (const Term& function : shown_fields(functions)) {
    const std::string_view step = leading_words(function);
    const std::string_view name = without_step(step);
    const bool starts = step.starts_with("partial_");
    const bool unfinished = starts || step.starts_with("merge_");
    aggregate.gives_buffers = aggregate.gives_buffers && unfinished;
    aggregate.takes_buffers = aggregate.takes_buffers && !starts;
    // Spark hashes only buffers of fixed-width fields.
    aggregate.functions.push_back(strategy == Aggregate::Strategy::hash ? Retains::fields : retained_by(name));
    if (aggregate.functions.back() == Retains::unknown) text.unknown = unknown_function(name);

    const auto argument_text = bracket({&function, 1}, Piece::Kind::round);
    const Row arguments = text.scope.bind(argument_text);
    for (ColumnRef& field : buffer_of(name, arguments)) aggregate.buffer.push_back(std::move(field));
    finished.push_back(result_of(name, arguments, argument_text));
  }
  const ColumnRef omitted = make_column({"...", DataType::of(DataType::Kind::numeric)}, text.node.text);
  aggregate.buffer.insert(aggregate.buffer.end(), omitted_fields(functions), omitted);
  finished.insert(finished.end(), omitted_fields(functions), omitted);

  const auto [attributes, results] = text.description.output_of(keys, functions);
  // The two steps of a DISTINCT read alike, but only the second can compute its results.
  const bool computes =
      !results.empty() &&
      (!aggregate.gives_buffers || (functions.empty() && !text.inputs.empty() && results.size() != keys.size()));
  if (computes && (attributes.size() == finished.size())) {
    Output unused;
    for (std::size_t place = 0; place < attributes.size(); ++place)
      text.define(attributes[place], finished[place], unused);
    text.output = text.bind_output(results);
    return aggregate;
  }
  for (const ColumnRef& column : aggregate.gives_buffers ? aggregate.buffer : finished)
    output.add(column, std::nullopt);
  if (results.size() == output.columns.size()) {
    // The new ids go to the functions' columns, in their order.
    std::size_t next = aggregate.keys.size();
    for (const Term& result : results) {
      const auto attribute = attribute_of(result);
      if (!attribute || text.scope.defines(attribute->id) || next == output.ids.size()) continue;
      output.ids[next] = attribute->id;
      text.scope.define(attribute->id, output.columns[next++]);
    }
  }
  text.output = std::move(output);
  return aggregate;
}

}  // namespace spillway::sparkplan
