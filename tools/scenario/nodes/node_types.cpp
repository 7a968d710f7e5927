#include "tools/scenario/nodes/node_types.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <deque>

#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/scenario/json/json.h"
#include "tools/scenario/nodes/csv_rows.h"

namespace spillway::scenario {
namespace {

constexpr Bytes kMaxNodeTypesFile = 1_MiB;
constexpr std::size_t kMaxNodeTypes = 1000;
constexpr double kMostCpuSpeed = 10;

std::string currency_code(const std::string& currency) {
  static const Settings kCodes{{"$", "usd"}, {"€", "eur"}, {"£", "gbp"}, {"¥", "jpy"}};
  return kCodes.contains(currency) ? kCodes.at(currency) : to_lower(currency);
}

void set_currency(NodeType& type, const std::string& currency) {
  if (!type.currency.empty() && currency_code(type.currency) != currency_code(currency)) {
    throw InputError{fmt::format("the prices are in two currencies, {} and {}", quote(type.currency), quote(currency)),
                     "convert them to one"};
  }
  type.currency = currency;
}

/// Only a fee may be 0.
void add_to_price(NodeType& type, std::string figure, double times, bool is_fee) {
  static const RE2 kCurrency{R"(([$€£¥]|USD|EUR|GBP|JPY))"};
  if (std::string sign; RE2::PartialMatch(figure, kCurrency, &sign)) set_currency(type, sign);
  RE2::GlobalReplace(&figure, kCurrency, "");
  if (is_fee && figure.find_first_not_of("0. ") == std::string::npos) return;
  type.node.price_per_hour = type.node.price_per_hour.value_or(0) + (times * parse_positive(figure, ""));
}

void set_node_count(NodeType& type, const std::string& figure) {
  const double count = parse_positive(figure, "");
  type.nodes = static_cast<int>(count);
  if (type.nodes != count) throw InputError{quote(figure) + " is not a whole number", "write a count"};
}

void set_cpu_speed(NodeType& type, const std::string& figure) {
  type.node.cpu_speed = parse_positive(figure, "");
  if (type.node.cpu_speed >= 1 / kMostCpuSpeed && type.node.cpu_speed <= kMostCpuSpeed) return;
  throw InputError{quote(figure) + " is not between 0.1 and 10", "write 1.2 for a core 20% faster than today's"};
}

struct NodeField {
  std::string_view name;
  std::string_view titles;  ///< a pattern for the letters of its column's title
  void (*set)(NodeType&, const std::string&);
  bool required = false;
};

// clang-format off
constexpr auto kNodeFields = std::to_array<NodeField>({
    {"name", "name|(?:instance|machine|node)type", [](auto& type, auto& text) { type.name = text; }, true},
    {"memory", "memory|ram", [](auto& type, auto& text) { type.node.memory = parse_machine_size(text, ""); }, true},
    {"cores", "cores|vcpus?", [](auto& type, auto& text) { type.node.cores = parse_node_cores(text, ""); }, true},
    {"price_per_hour", "price(?:perhour)?", [](auto& type, auto& text) { add_to_price(type, text, 1, false); }, true},
    {"disk", "disk", [](auto& type, auto& text) { type.node.disk = parse_machine_size(text, ""); }},
    {"nodes", "nodes", set_node_count},
    {"fee_per_hour", "feeperhour", [](auto& type, auto& text) { add_to_price(type, text, 1, true); }},
    {"fee_per_core_hour", "feepercorehour",
     [](auto& type, auto& text) { add_to_price(type, text, type.node.cores.value_or(0), true); }},
    {"currency", "currency", [](auto& type, auto& text) { type.currency = text; }},
    {"cpu_speed", "cpuspeed", set_cpu_speed},
    {"disk_speed", "diskspeed.*", [](auto& type, auto& text) { type.node.disk_speed = parse_speed(text, ""); }},
    {"network_speed", "networkspeed.*", [](auto& type, auto& text) { type.node.network_speed = parse_speed(text, ""); }},
});
// clang-format on

struct NodeColumn {
  const NodeField* field;
  std::size_t position = 0;
  std::string unit;  ///< or currency, from its title
};

/// The columns whose titles name a field, in the order of the fields.
std::vector<NodeColumn> node_columns(const std::vector<std::string>& titles) {
  static const auto kTitles = [] {
    std::deque<RE2> patterns;
    for (const NodeField& field : kNodeFields)
      patterns.emplace_back(fmt::format("(?i)(?:{})(|[mgt]i?b|usd|eur|gbp|jpy)", field.titles));
    return patterns;
  }();
  std::vector<NodeColumn> columns;
  for (std::size_t field = 0; field < kNodeFields.size(); ++field) {
    for (std::size_t position = 0; position < titles.size(); ++position) {
      std::string letters = titles[position];
      std::erase_if(letters, [](unsigned char letter) { return std::isalpha(letter) == 0; });
      std::string unit;
      if (!RE2::FullMatch(letters, kTitles[field], &unit)) continue;
      std::ranges::transform(unit, unit.begin(), [](char letter) { return static_cast<char>(std::toupper(letter)); });
      // The case of a letter tells bits from bytes, as in "Network speed (Gbps)".
      RE2::PartialMatch(titles[position], R"((?i)speed[ _,()[\]-]*([^ _,()[\]-]*))", &unit);
      columns.push_back({&kNodeFields.at(field), position, unit});
    }
  }
  return columns;
}

/// A figure is given a decimal point, and the unit of its column's title if it has none.
void set_node_field(NodeType& type, const NodeColumn& column, std::string text, bool has_decimal_commas) {
  static const RE2 kNoBreakSpace{"\u00a0"};
  static const RE2 kUnclearComma{R"(,.*\.|\..*,|^\D*[1-9][^,]*,\d{3}(\D|$))"};
  static const RE2 kUnclearPoint{R"(^\D*[1-9][\d. ]*\.\d{3}(\D|$))"};
  RE2::GlobalReplace(&text, kNoBreakSpace, " ");
  text = std::string{trim(text)};
  if (text.empty() && !column.field->required) return;
  if (text.empty()) throw InputError{"is empty", "every node type needs a name, memory, cores and a price"};
  if (column.field->name == "name") return column.field->set(type, text);
  if (RE2::PartialMatch(text, kUnclearComma)) {
    throw InputError{fmt::format("the comma in {} may mark decimals or thousands", quote(text)),
                     "write a point for decimals, and nothing between thousands"};
  }
  if (has_decimal_commas && RE2::PartialMatch(text, kUnclearPoint)) {
    throw InputError{fmt::format("other rows have decimal commas, so the point in {} may mark thousands", quote(text)),
                     "write decimals in one way, and nothing between thousands"};
  }
  std::ranges::replace(text, ',', '.');
  column.field->set(type, text.back() >= '0' && text.back() <= '9' ? text + column.unit : text);
}

std::vector<NodeType> node_types_in(const CsvRow& titles, std::span<const CsvRow> rows) {
  const std::vector<NodeColumn> columns = node_columns(titles.fields);
  for (const NodeField& field : kNodeFields) {
    const auto count = std::ranges::count(columns, &field, &NodeColumn::field);
    if (count == 1 || (count == 0 && !field.required)) continue;
    throw InputError{titles.where, std::string{field.name},
                     count == 0 ? "no column has this title" : "several columns give this",
                     "have one column each for name, memory, cores and price_per_hour"};
  }
  std::vector<std::string> unread = titles.fields;
  for (const NodeColumn& column : columns) unread[column.position].clear();
  std::erase_if(unread, [](const std::string& title) { return trim(title).empty(); });
  std::vector<NodeType> types(rows.size(), {.unread_columns = unread});
  for (const NodeColumn& column : columns) {
    const bool commas = std::ranges::any_of(
        rows, [&](auto& row) { return row.fields[column.position].find(',') != std::string::npos; });
    for (std::size_t row = 0; row < rows.size(); ++row) {
      try {
        set_node_field(types[row], column, rows[row].fields[column.position], commas);
      } catch (const InputError& error) {
        throw InputError{rows[row].where, std::string{column.field->name}, error.problem(), error.fix()};
      }
    }
  }
  return types;
}

/// A list in JSON as the table that a CSV file would hold.
std::vector<CsvRow> table_of_json(Json list) {
  if (list.is(JsonKind::object)) {
    JsonObject root{list, {"spillway", "node_types"}};
    if (list.find("spillway")) read_format_version(root);
    list = root.require("node_types", R"(write {"spillway": 1, "node_types": [...]})");
  }
  std::vector<CsvRow> table(1);
  for (const NodeField& field : kNodeFields) table.front().fields.emplace_back(field.name);
  for (const Json element : list.elements()) {
    JsonObject object{element};
    CsvRow& row = table.emplace_back(CsvRow{element.where()});
    for (const NodeField& field : kNodeFields)
      row.fields.emplace_back(object.get(field.name) ? object.get(field.name)->text() : "");
    object.finish();
  }
  return table;
}

}  // namespace

std::vector<NodeType> parse_node_types(std::string_view text, const std::string& source) {
  constexpr std::size_t kTitlesOfAHeader = 3;
  text = utf8_text(text, source);
  if (trim(text).empty()) throw InputError{source, "", "the file is empty", "list at least one node type"};
  const auto has_titles = [](const auto& row) { return node_columns(row).size() >= kTitlesOfAHeader; };
  const bool json = std::string_view{"{[/"}.find(trim(text).front()) != std::string_view::npos;
  const auto table =
      json ? table_of_json(JsonDocument::parse(text, source).root()) : read_csv_table(text, source, has_titles);
  if (table.empty()) {
    throw InputError{source, "", "no row has the titles of a list of node types",
                     "start with the row name,memory,cores,price_per_hour"};
  }
  if (table.size() > kMaxNodeTypes + 1) {
    throw InputError{source, "", fmt::format("{} node types are above the limit of 1,000", table.size() - 1),
                     "keep those that you would rent"};
  }
  std::vector<NodeType> types = node_types_in(table.front(), std::span{table}.subspan(1));
  if (types.empty()) throw InputError{source, "", "the list is empty", "list at least one node type"};
  const std::string currency = std::ranges::max(types, {}, &NodeType::currency).currency;
  for (NodeType& type : types) {
    blaming(source, [&] { set_currency(type, currency); });
    if (*std::ranges::find(types, type.name, &NodeType::name) == type) continue;
    throw InputError{source, "name", quote(type.name) + " is listed twice, with different figures",
                     "give each a name of its own"};
  }
  return types;
}

std::vector<NodeType> read_node_types(const std::filesystem::path& path) {
  return parse_node_types(read_text_file(path, kMaxNodeTypesFile), path.string());
}

}  // namespace spillway::scenario
