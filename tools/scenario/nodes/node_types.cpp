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

constexpr auto kCurrencies = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"$", "USD"}, {"€", "EUR"}, {"£", "GBP"}, {"¥", "JPY"}});

std::string currency_code(const std::string& currency) {
  const auto* known = std::ranges::find(kCurrencies, currency, [](const auto& each) { return each.first; });
  return to_lower(known == kCurrencies.end() ? currency : known->second);
}

/// A value of a list, which is not empty.
struct Cell {
  std::string text;
  std::string unit;  ///< that of its column's title

  /// With a decimal point, and with the title's unit after a bare number.
  [[nodiscard]] std::string with_unit() const {
    std::string figure = text;
    // A decimal comma is taken where it cannot be a thousands separator.
    if (RE2::PartialMatch(text, R"(,.*\.|\..*,)") ||
        (RE2::PartialMatch(text, R"(^[^,]*,\d{3}(\D|$))") && !text.starts_with("0,"))) {
      throw InputError{fmt::format("the comma in {} may mark decimals or thousands", quote(text)),
                       "write a point for decimals, and nothing between thousands"};
    }
    std::ranges::replace(figure, ',', '.');
    return RE2::PartialMatch(text, R"(\d$)") ? figure + unit : figure;
  }

  [[nodiscard]] double positive() const {
    const double number = parse_number(Cell{text}.with_unit(), "");
    if (number > 0 && number <= 1e9) return number;
    throw InputError{quote(text) + " is not above 0 and at most a billion", "correct it, or remove this type"};
  }
};

/// The currency is that beside the amount, or else that of the column's title. Only a fee may be 0.
void add_to_price(NodeType& type, const Cell& cell, double times, bool is_fee) {
  static const RE2 kCurrency{R"(([$€£¥]|USD|EUR|GBP|JPY))"};
  for (const auto& [sign, code] : kCurrencies) {
    if (cell.unit == to_lower(code) && type.currency.empty()) type.currency = code;
  }
  std::string amount = cell.text;
  for (re2::StringPiece rest{cell.text}; RE2::FindAndConsume(&rest, kCurrency, &type.currency);)
    RE2::Replace(&amount, kCurrency, "");
  if (is_fee && amount.find_first_not_of("0., ") == std::string::npos) return;
  type.node.price_per_hour =
      type.node.price_per_hour.value_or(0) + (times * Cell{std::string{trim(amount)}}.positive());
}

void set_node_count(NodeType& type, const Cell& cell) {
  type.nodes = static_cast<int>(cell.positive());
  if (*type.nodes != cell.positive()) throw InputError{quote(cell.text) + " is not a whole number", "write a count"};
}

void set_cpu_speed(NodeType& type, const Cell& cell) {
  type.node.cpu_speed = cell.positive();
  if (type.node.cpu_speed >= 1 / kMostCpuSpeed && type.node.cpu_speed <= kMostCpuSpeed) return;
  throw InputError{quote(cell.text) + " is not between 0.1 and 10", "write 1.2 for a core 20% faster than today's"};
}

struct NodeField {
  std::string_view name;
  std::string_view titles;  ///< a pattern for the letters of its column's title
  void (*set)(NodeType&, const Cell&);
  bool required = false;
};

// clang-format off
constexpr auto kNodeFields = std::to_array<NodeField>({
    {"name", "name|(?:instance|machine|node)type", [](auto& type, auto& cell) { type.name = cell.text; }, true},
    {"memory", "memory|ram",
     [](auto& type, auto& cell) { type.node.memory = parse_machine_size(cell.with_unit(), ""); }, true},
    {"cores", "cores|vcpus?", [](auto& type, auto& cell) {
       type.node.cores = cell.text.ends_with('m') ? parse_node_cores(cell.text, "") : cell.positive(); }, true},
    {"price_per_hour", "price(?:perhour)?", [](auto& type, auto& cell) { add_to_price(type, cell, 1, false); }, true},
    {"disk", "disk", [](auto& type, auto& cell) { type.node.disk = parse_machine_size(cell.with_unit(), ""); }},
    {"nodes", "nodes", set_node_count},
    {"fee_per_hour", "feeperhour", [](auto& type, auto& cell) { add_to_price(type, cell, 1, true); }},
    {"fee_per_core_hour", "feepercorehour",
     [](auto& type, auto& cell) { add_to_price(type, cell, type.node.cores.value_or(0), true); }},
    {"currency", "currency", [](auto& type, auto& cell) { type.currency = cell.text; }},
    {"cpu_speed", "cpuspeed", set_cpu_speed},
    {"disk_speed", "diskspeed.*",
     [](auto& type, auto& cell) { type.node.disk_speed = parse_speed(cell.with_unit(), ""); }},
    {"network_speed", "networkspeed.*",
     [](auto& type, auto& cell) { type.node.network_speed = parse_speed(cell.with_unit(), ""); }},
});
// clang-format on

void set_node_field(NodeType& type, const NodeField& field, std::string written, const std::string& unit = "") {
  static const RE2 kNoBreakSpace{"\u00a0"};
  RE2::GlobalReplace(&written, kNoBreakSpace, " ");
  if (!trim(written).empty()) return field.set(type, {std::string{trim(written)}, unit});
  if (field.required) throw InputError{"is empty", "every node type needs a name, memory, cores and a price"};
}

std::vector<NodeType> node_types_from_json(std::string_view text, const std::string& source) {
  const JsonDocument document = JsonDocument::parse(text, source);
  Json list = document.root();
  if (list.is(JsonKind::object)) {
    JsonObject root{list, {"spillway", "node_types"}};
    if (list.find("spillway")) read_format_version(root);
    list = root.require("node_types", R"(write {"spillway": 1, "node_types": [...]})");
  }
  std::vector<NodeType> types;
  for (const Json element : list.elements()) {
    JsonObject object{element};
    for (const NodeField& field : kNodeFields) object.get(field.name);
    object.finish();
    NodeType& type = types.emplace_back();
    for (const NodeField& field : kNodeFields) {
      const auto value =
          field.required ? object.require(field.name, "add it to this node type") : object.get(field.name);
      if (value) value->blame([&] { set_node_field(type, field, std::string{value->text()}); });
    }
  }
  return types;
}

struct NodeColumn {
  const NodeField* field;
  std::size_t position = 0;
  std::string unit;
};

/// The columns whose titles name a field, in the order of the fields.
std::vector<NodeColumn> node_columns(const std::vector<std::string>& titles) {
  static const auto kTitles = [] {
    std::deque<RE2> patterns;
    for (const NodeField& field : kNodeFields)
      patterns.emplace_back(fmt::format("(?:{})(|[mgt]i?b|usd|eur|gbp|jpy)", field.titles));
    return patterns;
  }();
  std::vector<NodeColumn> columns;
  for (std::size_t field = 0; field < kNodeFields.size(); ++field) {
    for (std::size_t position = 0; position < titles.size(); ++position) {
      std::string letters = to_lower(titles[position]);
      std::erase_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; });
      std::string unit;
      if (!RE2::FullMatch(letters, kTitles[field], &unit)) continue;
      // The case of a letter tells bits from bytes, as in "Network speed (Gbps)".
      RE2::PartialMatch(titles[position], R"((?i)speed[ _,()[\]-]*([^ _,()[\]-]*))", &unit);
      columns.push_back({&kNodeFields.at(field), position, unit});
    }
  }
  return columns;
}

/// Among decimal commas, the point of 1.020 may mark thousands.
void refuse_point_among_commas(std::span<const CsvRow> rows, std::size_t column) {
  const CsvRow* with_point = nullptr;
  bool commas = false;
  for (const CsvRow& row : rows) {
    std::string figure = row.fields[column];
    std::erase_if(figure, [](unsigned char c) { return std::isdigit(c) == 0 && c != '.' && c != ','; });
    commas = commas || (figure.size() > 1 && figure.find(',') != std::string::npos);
    if (figure.size() > 4 && figure[figure.size() - 4] == '.' && figure.front() != '0') with_point = &row;
  }
  if (!commas || with_point == nullptr) return;
  throw InputError{with_point->where, "",
                   fmt::format("other rows have decimal commas, so the point in {} may mark thousands",
                               quote(with_point->fields[column])),
                   "write decimals in one way, and nothing between thousands"};
}

std::vector<NodeType> node_types_from_csv(std::string_view text, const std::string& source) {
  constexpr std::size_t kTitlesOfAHeader = 3;
  const auto table =
      read_csv_table(text, source, [](auto& row) { return node_columns(row).size() >= kTitlesOfAHeader; });
  if (table.empty()) {
    throw InputError{source, "", "no row has the titles of a list of node types",
                     "start with the row name,memory,cores,price_per_hour"};
  }
  const std::span rows = std::span{table}.subspan(1);
  const std::vector<NodeColumn> columns = node_columns(table.front().fields);
  for (const NodeField& field : kNodeFields) {
    const auto count = std::ranges::count(columns, &field, &NodeColumn::field);
    if (count == 1 || (count == 0 && !field.required)) continue;
    throw InputError{table.front().where, std::string{field.name},
                     count == 0 ? "no column has this title" : "several columns give this",
                     "have one column each for name, memory, cores and price_per_hour"};
  }
  std::vector<std::string> unread = table.front().fields;
  for (const NodeColumn& column : columns) {
    unread[column.position].clear();
    if (column.field->name != "name") refuse_point_among_commas(rows, column.position);
  }
  std::erase_if(unread, [](const std::string& title) { return trim(title).empty(); });
  std::vector<NodeType> types;
  for (const auto& [where, row] : rows) {
    NodeType& type = types.emplace_back(NodeType{.unread_columns = unread});
    for (const auto& [field, position, unit] : columns) {
      try {
        set_node_field(type, *field, row[position], unit);
      } catch (const InputError& error) {
        throw InputError{where, std::string{field->name}, error.problem(), error.fix()};
      }
    }
  }
  return types;
}

}  // namespace

std::vector<NodeType> parse_node_types(std::string_view text, const std::string& source) {
  text = utf8_text(text, source);
  if (trim(text).empty()) throw InputError{source, "", "the file is empty", "list at least one node type"};
  const bool json = std::string_view{"{[/"}.find(trim(text).front()) != std::string_view::npos;
  std::vector<NodeType> types = json ? node_types_from_json(text, source) : node_types_from_csv(text, source);
  if (types.empty()) throw InputError{source, "", "the list is empty", "list at least one node type"};
  if (types.size() > kMaxNodeTypes) {
    throw InputError{source, "", fmt::format("{} node types are above the limit of 1,000", types.size()),
                     "keep those that you would rent"};
  }
  const std::string currency = std::ranges::max(types, {}, &NodeType::currency).currency;
  for (auto type = types.begin(); type != types.end(); ++type) {
    if (!type->currency.empty() && currency_code(type->currency) != currency_code(currency)) {
      throw InputError{
          source, "price_per_hour",
          fmt::format("the prices are in two currencies, {} and {}", quote(type->currency), quote(currency)),
          "convert them to one"};
    }
    type->currency = currency;
    const auto first = std::ranges::find(types, type->name, &NodeType::name);
    if (*first == *type) continue;
    throw InputError{source, "name", quote(type->name) + " is listed twice, with different figures",
                     "give each a name of its own"};
  }
  return types;
}

std::vector<NodeType> read_node_types(const std::filesystem::path& path) {
  return parse_node_types(read_text_file(path, kMaxNodeTypesFile), path.string());
}

}  // namespace spillway::scenario
