#include "tools/scenario/nodes/node_types.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/scenario/json/json.h"
#include "tools/scenario/nodes/csv_rows.h"
#include "tools/scenario/nodes/speed.h"

namespace spillway::scenario {
namespace {

constexpr Bytes kMaxNodeTypesFile = 1_MiB;
constexpr std::size_t kMaxNodeTypes = 1000;
constexpr double kMostCpuSpeed = 10;

enum NodeField : std::size_t {
  kTypeName,
  kTypeMemory,
  kTypeCores,
  kTypePrice,
  kTypeDisk,
  kTypeNodes,
  kTypeNodeFee,
  kTypeCoreFee,
  kTypeCurrency,
  kTypeCpuSpeed,
  kTypeDiskSpeed,
  kTypeNetworkSpeed,
  kNodeFields
};
constexpr std::size_t kRequiredNodeFields = kTypeDisk;
constexpr std::array<std::string_view, kNodeFields> kNodeFieldNames{
    "name",     "memory",    "cores",      "price_per_hour", "disk", "nodes", "fee_per_hour", "fee_per_core_hour",
    "currency", "cpu_speed", "disk_speed", "network_speed"};

/// Other titles that price lists give the columns, as `squeezed` leaves them.
constexpr auto kNodeColumnTitles = std::to_array<std::pair<std::string_view, NodeField>>({
    {"name", kTypeName},
    {"instancetype", kTypeName},
    {"machinetype", kTypeName},
    {"nodetype", kTypeName},
    {"memory", kTypeMemory},
    {"ram", kTypeMemory},
    {"cores", kTypeCores},
    {"vcpu", kTypeCores},
    {"vcpus", kTypeCores},
    {"priceperhour", kTypePrice},
    {"price", kTypePrice},
    {"disk", kTypeDisk},
    {"nodes", kTypeNodes},
    {"feeperhour", kTypeNodeFee},
    {"feepercorehour", kTypeCoreFee},
    {"currency", kTypeCurrency},
    {"cpuspeed", kTypeCpuSpeed},
    {"diskspeed", kTypeDiskSpeed},
    {"networkspeed", kTypeNetworkSpeed},
});

constexpr auto kCurrencies = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"$", "USD"}, {"€", "EUR"}, {"£", "GBP"}, {"¥", "JPY"}});

std::string currency_code(const std::string& currency) {
  for (const auto& [sign, code] : kCurrencies) {
    if (currency == sign) return to_lower(code);
  }
  return to_lower(currency);
}

std::string squeezed(std::string_view title) {
  std::string letters = to_lower(title);
  std::erase_if(letters, [](unsigned char c) { return std::isalpha(c) == 0; });
  return letters;
}

std::string replaced(std::string text, std::string_view old, std::string_view with) {
  for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at + with.size())) {
    text.replace(at, old.size(), with);
  }
  return text;
}

/// A decimal comma is taken where it cannot be a thousands separator.
std::string with_decimal_point(std::string_view text) {
  const auto comma = text.find(',');
  if (comma == std::string_view::npos) return std::string{text};
  const auto digits = std::min(text.find_first_not_of("0123456789", comma + 1), text.size()) - comma - 1;
  if (text.find('.') != std::string_view::npos || (digits == 3 && !text.starts_with("0,"))) {
    throw InputError{"", "", fmt::format("the comma in {} may mark decimals or thousands", quote(text)),
                     "write a point for decimals, and nothing between thousands"};
  }
  return replaced(std::string{text}, ",", ".");
}

double positive_figure(const std::string& text) {
  const double number = parse_number(with_decimal_point(trim(text)), "");
  if (number <= 0 || number > 1e9) {
    throw InputError{"", "", quote(text) + " is not above 0 and at most a billion", "correct it, or remove this type"};
  }
  return number;
}

/// Takes the currency out of a price, or else from `unit`, which is that of the column's title.
std::string without_currency(std::string text, std::string_view unit, NodeType& type) {
  for (const auto& [sign, code] : kCurrencies) {
    if (unit == to_lower(code) && type.currency.empty()) type.currency = code;
    for (const std::string_view mark : {sign, code}) {
      if (text.find(mark) == std::string::npos) continue;
      type.currency = mark;
      text = replaced(text, mark, "");
    }
  }
  return text;
}

/// `unit` is that of the column's title, and applies to a bare number.
std::string with_unit(std::string_view text, std::string_view unit) {
  const bool bare = std::isdigit(static_cast<unsigned char>(text.back())) != 0;
  return with_decimal_point(text) + std::string{bare ? unit : ""};
}

Bytes machine_size(std::string_view text, std::string_view unit) {
  const Bytes size = parse_size(with_unit(text, unit), "");
  if (size < 1_MiB) {
    throw InputError{"", "", fmt::format("{} is only {}", quote(text), to_string(size)), "add a unit, as in 112g"};
  }
  return size;
}

void set_node_field(NodeType& type, std::size_t field, const std::string& written, std::string_view unit = {}) {
  const std::string text{trim(replaced(written, "\u00a0", " "))};
  if (text.empty()) {
    if (field >= kRequiredNodeFields) return;
    throw InputError{"", "", "is empty", "every node type needs a name, memory, cores and a price"};
  }
  if (field == kTypeName) type.name = text;
  if (field == kTypeMemory) type.node.memory = machine_size(text, unit);
  if (field == kTypeDisk) type.node.disk = machine_size(text, unit);
  if (field == kTypeCores) type.node.cores = text.ends_with('m') ? parse_node_cores(text, "") : positive_figure(text);
  if (field == kTypeDiskSpeed) type.node.disk_speed = parse_speed(with_unit(text, unit), "");
  if (field == kTypeNetworkSpeed) type.node.network_speed = parse_speed(with_unit(text, unit), "");
  if (field == kTypeCpuSpeed) type.node.cpu_speed = positive_figure(text);
  if (type.node.cpu_speed.value_or(1) < 1 / kMostCpuSpeed || type.node.cpu_speed > kMostCpuSpeed) {
    throw InputError{"", "", quote(text) + " is not between 0.1 and 10",
                     "write 1.2 for a core 20% faster than today's"};
  }
  if (field == kTypeCurrency) type.currency = text;
  if (field == kTypePrice || field == kTypeNodeFee || field == kTypeCoreFee) {
    const std::string amount = without_currency(text, unit, type);
    if (field != kTypePrice && amount.find_first_not_of("0., ") == std::string::npos) return;
    const double times = field == kTypeCoreFee ? type.node.cores.value_or(0) : 1;
    type.node.price_per_hour = type.node.price_per_hour.value_or(0) + (times * positive_figure(amount));
  }
  if (field == kTypeNodes) {
    const double count = positive_figure(text);
    type.nodes = static_cast<int>(count);
    if (*type.nodes != count) throw InputError{"", "", quote(text) + " is not a whole number", "write a count"};
  }
}

std::vector<NodeType> node_types_from_json(std::string_view text, const std::string& source) {
  const JsonDocument document = JsonDocument::parse(text, source);
  Json list = document.root();
  if (list.is(JsonKind::object)) {
    JsonObject root{list};
    if (list.find("spillway")) read_format_version(root);
    list = root.require("node_types", R"(write {"spillway": 1, "node_types": [...]})");
    root.finish();
  }
  std::vector<NodeType> types;
  for (const Json element : list.elements()) {
    JsonObject object{element};
    std::array<std::optional<Json>, kNodeFields> values;
    for (std::size_t field = 0; field < kNodeFields; ++field) values.at(field) = object.get(kNodeFieldNames.at(field));
    object.finish();
    NodeType& type = types.emplace_back();
    for (std::size_t field = 0; field < kNodeFields; ++field) {
      if (field < kRequiredNodeFields) object.require(kNodeFieldNames.at(field), "add it to this node type");
      if (!values.at(field)) continue;
      const std::string written{values.at(field)->text()};
      values.at(field)->blame([&] { set_node_field(type, field, written); });
    }
  }
  return types;
}

struct NodeColumn {
  std::size_t position = 0;
  std::string_view unit;
};
/// As it is written, since the case of a letter tells bits from bytes: the "Gbps" of "Network speed (Gbps)".
std::string_view unit_after_speed(std::string_view title) {
  constexpr std::string_view kAroundUnit = " _-,()[]";
  constexpr std::string_view kSpeed = "speed";
  title.remove_prefix(std::min(to_lower(title).rfind(kSpeed) + kSpeed.size(), title.size()));
  title.remove_prefix(std::min(title.find_first_not_of(kAroundUnit), title.size()));
  return title.substr(0, title.find_first_of(kAroundUnit));
}

/// For each field, the columns whose title names it.
using NodeColumns = std::array<std::vector<NodeColumn>, kNodeFields>;

NodeColumns node_columns(const std::vector<std::string>& titles) {
  NodeColumns columns;
  for (std::size_t position = 0; position < titles.size(); ++position) {
    const std::string title = squeezed(titles[position]);
    for (const auto& [name, field] : kNodeColumnTitles) {
      if (!title.starts_with(name)) continue;
      if (field >= kTypeDiskSpeed) {
        columns.at(field).push_back({position, unit_after_speed(titles[position])});
        continue;
      }
      for (const std::string_view unit : {"", "mb", "mib", "gb", "gib", "tb", "tib", "usd", "eur", "gbp", "jpy"}) {
        if (title.substr(name.size()) == unit) columns.at(field).push_back({position, unit});
      }
    }
  }
  return columns;
}

std::size_t fields_found(const NodeColumns& columns) {
  return static_cast<std::size_t>(std::ranges::count_if(columns, [](const auto& found) { return !found.empty(); }));
}

/// Among decimal commas, the point of 1.020 may mark thousands.
void refuse_point_among_commas(const CsvRows& rows, std::size_t column, const std::string& source) {
  std::optional<std::size_t> with_point;
  bool commas = false;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (column >= rows[index].size()) continue;
    std::string figure = rows[index][column];
    std::erase_if(figure, [](unsigned char c) { return std::isdigit(c) == 0 && c != '.' && c != ','; });
    commas = commas || (figure.size() > 1 && figure.find(',') != std::string::npos);
    if (figure.size() > 4 && figure[figure.size() - 4] == '.' && figure.front() != '0') with_point = index;
  }
  if (!commas || !with_point) return;
  throw InputError{fmt::format("{}:{}", source, *with_point + 1), "",
                   fmt::format("other rows have decimal commas, so the point in {} may mark thousands",
                               quote(rows[*with_point][column])),
                   "write decimals in one way, and nothing between thousands"};
}

std::vector<NodeType> node_types_below(const CsvRows& rows, std::size_t header, const std::string& source) {
  const NodeColumns columns = node_columns(rows[header]);
  for (std::size_t field = 0; field < kNodeFields; ++field) {
    const std::size_t count = columns.at(field).size();
    if (count == 1 || (count == 0 && field >= kRequiredNodeFields)) continue;
    throw InputError{fmt::format("{}:{}", source, header + 1), std::string{kNodeFieldNames.at(field)},
                     count == 0 ? "no column has this title" : "several columns give this",
                     "have one column each for name, memory, cores and price_per_hour"};
  }
  std::vector<std::string> unread = rows[header];
  for (const auto& found : columns) {
    if (found.empty()) continue;
    unread[found.front().position].clear();
    if (&found != &columns.at(kTypeName)) refuse_point_among_commas(rows, found.front().position, source);
  }
  std::erase_if(unread, [](const std::string& title) { return trim(title).empty(); });
  std::vector<NodeType> types;
  for (std::size_t index = header + 1; index < rows.size(); ++index) {
    std::vector<std::string> row = rows[index];
    while (!row.empty() && trim(row.back()).empty()) row.pop_back();
    if (row.empty() || row.front().starts_with('#') || rows[index] == rows[header]) continue;
    const std::string where = fmt::format("{}:{}", source, index + 1);
    if (row.size() > rows[header].size()) {
      throw InputError{where, "", "the row has more fields than there are titles", "quote a value that holds a comma"};
    }
    row.resize(rows[header].size());
    NodeType& type = types.emplace_back(NodeType{.unread_columns = unread});
    for (std::size_t field = 0; field < kNodeFields; ++field) {
      try {
        for (const NodeColumn& column : columns.at(field))
          set_node_field(type, field, row[column.position], column.unit);
      } catch (const InputError& error) {
        throw InputError{where, std::string{kNodeFieldNames.at(field)}, error.problem(), error.fix()};
      }
    }
  }
  return types;
}

std::vector<NodeType> node_types_from_csv(std::string_view text, const std::string& source) {
  constexpr std::size_t kTitlesOfAHeader = 3;
  bool unclosed = false;
  for (const char delimiter : {',', ';', '\t', '|'}) {
    const auto rows = split_csv(text, delimiter);
    unclosed = unclosed || !rows;
    for (std::size_t index = 0; rows && index < rows->size(); ++index) {
      if (fields_found(node_columns((*rows)[index])) >= kTitlesOfAHeader) return node_types_below(*rows, index, source);
    }
  }
  if (unclosed) throw InputError{source, "", "a quote is opened and never closed", "close it, or remove it"};
  throw InputError{source, "", "no row has the titles of a list of node types",
                   "start with the row name,memory,cores,price_per_hour"};
}

}  // namespace

std::vector<NodeType> parse_node_types(std::string_view text, const std::string& source) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.find('\0') != std::string_view::npos) {
    throw InputError{source, "", "the file is not UTF-8 text; it may be UTF-16 or a workbook", "save it as CSV UTF-8"};
  }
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
  std::ifstream file{path, std::ios::binary};
  std::string text(static_cast<std::size_t>(kMaxNodeTypesFile.count()) + 1, '\0');
  file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) {
    throw InputError{path.string(), "", fmt::format("cannot be read: {}", std::strerror(errno)),
                     "give the path of a JSON or CSV list of node types"};
  }
  if (file.gcount() > kMaxNodeTypesFile.count()) {
    throw InputError{path.string(), "", "is larger than the limit of 1 MiB", "keep the types that you would rent"};
  }
  text.resize(static_cast<std::size_t>(file.gcount()));
  return parse_node_types(text, path.string());
}

}  // namespace spillway::scenario
