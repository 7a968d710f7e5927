#include <algorithm>
#include <array>

#include "model/config/spelling.h"
#include "tools/sparkplan/node_reader.h"

namespace spillway::sparkplan {
namespace {

/// A Hive table names its SerDe, and any other its format.
std::optional<FileFormat> format_named(std::string_view argument) {
  const std::string word = to_lower(argument);
  if (word == "parquet" || word.ends_with(".parquethiveserde")) return FileFormat::parquet;
  if (word == "orc" || word.ends_with(".orcserde")) return FileFormat::orc;
  if (word == "csv" || word == "json" || word == "text" || word == "avro" || word == "xml" || word.ends_with("serde")) {
    return FileFormat::text;
  }
  return std::nullopt;
}

}  // namespace

// `Execute InsertIntoHadoopFsRelationCommand PATH, false, [day#1], 8 buckets, bucket columns: [id], Parquet, ...`
NodeKind read_write(NodeText& text) {
  Write write;
  for (const Term& argument : text.arguments) {
    const std::string_view words = leading_words(argument);
    if (!write.format) write.format = format_named(words);
    if (words.ends_with(" buckets")) write.buckets = leading_number(words).value_or(0);
    if (words.starts_with("sort columns")) write.sorts_buckets = true;
  }
  if (contains(text.node.name, "InsertIntoHadoopFsRelationCommand")) {
    const auto listed = text.list(0);
    write.partition_columns = !listed.empty() && attribute_of(listed.front()) ? text.scope.bind(listed) : Row{};
  }
  return write;
}

// `AppendData IcebergWrite(table=db.sales, format=PARQUET)`. Only the name of its class tells what a sink is.
NodeKind read_v2_write(NodeText& text) {
  // These keep a row or a bounded batch at a time.
  constexpr auto kRowSinks = std::to_array<std::string_view>(
      {"NoopWrite", "NoopBatchWrite", "NoopStreamingWrite", "NoopTable", "ForeachWrite", "ForeachStreamingWrite",
       "KafkaWrite", "KafkaStreamingWrite", "CSVWrite", "JsonWrite", "TextWrite", "AvroWrite"});
  const std::string_view line = text.node.text;
  const auto names = [&](std::string_view part) { return contains(line, part); };
  if (names("IcebergWrite") || names("iceberg.spark.") || names("SparkPositionDeltaWrite")) {
    return Write{.format = names("format=ORC") ? FileFormat::orc : FileFormat::parquet, .may_fan_out = true};
  }
  if (names("ParquetWrite") || names("OrcWrite")) {
    return Write{names("OrcWrite") ? FileFormat::orc : FileFormat::parquet, Row{}};
  }
  if (std::ranges::none_of(kRowSinks, names))
    text.unknown = "the sink of " + text.node.name.substr(0, text.node.name.find(' '));
  return Write{};
}

}  // namespace spillway::sparkplan
