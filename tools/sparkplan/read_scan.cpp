#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "model/config/spelling.h"
#include "tools/sparkplan/node_reader.h"

namespace spillway::sparkplan {
namespace {

using Field = std::pair<std::string_view, std::string_view>;

/// The names and types of `struct<a:int,b:array<string>>`.
std::vector<Field> schema_fields(std::string_view schema) {
  std::vector<Field> fields;
  int depth = 0;
  std::size_t start = schema.find('<') + 1;
  for (std::size_t at = start; at < schema.size(); ++at) {
    const char mark = schema[at];
    depth += (mark == '<' || mark == '(' ? 1 : 0) - (mark == '>' || mark == ')' ? 1 : 0);
    if (depth >= 0 && (mark != ',' || depth > 0)) continue;
    const std::string_view field = schema.substr(start, at - start);
    if (const std::size_t colon = field.find(':'); colon != std::string_view::npos) {
      fields.emplace_back(field.substr(0, colon), field.substr(colon + 1));
    }
    start = at + 1;
  }
  return fields;
}

/// `Scan parquet db.sales`, `BatchScan db.sales`, `Scan JDBCRelation(sales)`, or the path of a file scan.
std::string table_of(const eventlog::PlanNode& node) {
  const std::vector<std::string_view> words = split(node.name, ' ');
  if (words.empty()) return {};
  std::string_view name = words.size() > (words.front() == "Scan" ? 2U : 1U) ? words.back() : "";
  if (const std::size_t open = node.name.find("Relation("); open != std::string::npos) {
    name = std::string_view{node.name}.substr(open + 9);
    name = name.substr(0, name.find_first_of("(), "));  // a query in place of a table is left out
  }
  if (contains(name, "/")) name = table_at(name);
  if (name.empty()) name = table_at(node.location);
  constexpr std::string_view kDefaultCatalog = "spark_catalog.";
  if (name.starts_with(kDefaultCatalog)) name.remove_prefix(kDefaultCatalog.size());
  return abridge(name, 120);
}

bool mentions(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

bool is_iceberg(const eventlog::PlanNode& node) {
  return node.name.starts_with("BatchScan") &&
         (mentions(node.text, {" [filters=", "IcebergScan(", "IcebergCopyOnWriteScan("}) ||
          std::ranges::count(node.metrics, "number of file splits read", &eventlog::PlanMetric::name) > 0);
}

std::string format_of(const eventlog::PlanNode& node) {
  if (!node.format.empty()) return to_lower(node.format);
  if (const auto format = stated(node.text, " Format: ", ","); !format.empty()) return to_lower(format);
  if (node.text.starts_with("FileScan ")) return to_lower(stated(node.text, "FileScan ", " "));
  return is_iceberg(node) ? "parquet" : "";  // its default; the plan does not say
}

Scan::Of source_of(const eventlog::PlanNode& node, std::string_view format) {
  constexpr auto kFormats =
      std::to_array<std::string_view>({"parquet", "orc", "csv", "json", "xml", "avro", "text", "libsvm"});
  constexpr auto kOwnRows =
      std::to_array<std::string_view>({"Range", "LocalTableScan", "CommandResult", "EmptyRelation", "OneRowRelation"});
  if (node.name == "Scan" || node.name.starts_with("Scan ExistingRDD")) return Scan::Of::rdd;
  // Some formats, such as binaryFile, are printed as their class.
  if (std::ranges::count(kFormats, format) > 0 || mentions(format, {"binaryfile", "parquetfileformat"})) {
    return Scan::Of::files;
  }
  const bool few_rows = std::ranges::count(kOwnRows, node.name) > 0 || node.name == "Scan OneRowRelation" ||
                        mentions(node.text, {"LazySimpleSerDe", "RateStream", "RatePerMicroBatch", "MemoryStream",
                                             "TextSocket", "KafkaScan", "KafkaV2", "KafkaRelation"});
  return few_rows ? Scan::Of::rows : Scan::Of::unknown;
}

/// Readers of text apply the filters that are pushed down to them.
bool drops_records(std::string_view line) {
  const List filters = parse_list(stated(line, "PushedFilters: [", "], "));
  return std::ranges::any_of(filters, [](const Term& filter) { return leading_words(filter) != "IsNotNull"; });
}

}  // namespace

std::string_view table_at(std::string_view location) {
  location.remove_prefix(location.find('[') + 1);
  std::vector<std::string_view> names = split(location.substr(0, location.find_first_of(",]?")), '/');
  std::erase_if(names, [](std::string_view name) {
    return name.starts_with("part-") || name.find_first_of("=*:@") != std::string_view::npos;
  });
  if (names.empty()) return {};
  const std::string_view name = names.back();
  return name.ends_with("...") ? name : name.substr(0, name.find('.', 1));
}

NodeKind read_scan(NodeText& text) {
  if (text.node.name.starts_with("Scan In-memory table")) return read_cache_scan(text);
  const std::string_view line = text.node.text;
  Scan scan{.format = format_of(text.node),
            .iceberg = is_iceberg(text.node),
            .bucketed = contains(line, "SelectedBucketsCount"),
            .filtered = drops_records(line),
            .compressed = mentions(text.node.location, {".gz", ".bz2", ".zst", ".snappy", ".lz4", ".deflate"})};
  scan.source = source_of(text.node, scan.format);
  if (contains(scan.format, "parquet")) scan.format = "parquet";
  if (scan.source != Scan::Of::rdd) scan.table = table_of(text.node);
  text.output = {};
  if (text.node.name == "Range") {
    text.output.add(make_column({"id", DataType::of(DataType::Kind::bigint)}, text.node.text), std::nullopt);
    return scan;
  }
  const std::vector<Field> fields = schema_fields(
      text.node.read_schema.empty() ? stated(line, "ReadSchema: ", " RuntimeFilters") : text.node.read_schema);
  const std::map<std::string_view, std::string_view> types{fields.begin(), fields.end()};
  const auto column = [&](std::string_view name, DataType type, std::int64_t id) {
    Column read{.name = std::string{name}, .type = type, .table = scan.table};
    if (const auto typed = types.find(name); typed != types.end()) {
      read.type = DataType::named(typed->second);
      if (typed->second == "date") read.most_values = 365 * kYearsOfTable;
    }
    return make_column(std::move(read),
                       scan.table.empty() ? fmt::format("{}#{}", name, id) : fmt::format("{}.{}", scan.table, name));
  };
  const std::span<const Term> listed = text.list(0);
  for (const Term& term : shown_fields(listed)) {
    const Attribute attribute = attribute_of(term).value_or(Attribute{term.text});
    const auto kind = attribute.is_bigint ? DataType::Kind::bigint : DataType::Kind::unknown;
    text.define(term, column(attribute.name, DataType::of(kind), attribute.id), text.output);
  }
  // The schema is never cut short, though it has no ids.
  for (std::size_t place = text.output.columns.size(), end = place + omitted_fields(listed); place < end; ++place) {
    text.output.add(column(place < fields.size() ? fields[place].first : "...", DataType::of({}), 0), std::nullopt);
  }
  return scan;
}

// A cache that is read twice in a query has other ids the second time.
NodeKind read_cache_scan(NodeText& text) {
  text.bind_by_name(text.list(0));
  return CacheScan{};
}

}  // namespace spillway::sparkplan
