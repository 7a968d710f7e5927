#include "tools/scenario/nodes/csv_rows.h"

#include <csv.h>
#include <re2/re2.h>

#include <memory>
#include <optional>

#include "model/config/input_error.h"
#include "model/config/spelling.h"

namespace spillway::scenario {
namespace {

using CsvRows = std::vector<std::vector<std::string>>;

void add_field(void* text, std::size_t size, void* rows) {
  static_cast<CsvRows*>(rows)->back().emplace_back(size > 0 ? static_cast<const char*>(text) : "", size);
}

void end_row(int /*line_end*/, void* rows) { static_cast<CsvRows*>(rows)->emplace_back(); }

/// One entry for each row, also an empty one, with its fields unquoted. Absent when a quote is never closed.
std::optional<CsvRows> split_csv(std::string text, char delimiter) {
  RE2::GlobalReplace(&text, "\r\n", "\n");  // or each would end two rows
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owner{&parser, csv_free};
  csv_set_delim(&parser, static_cast<unsigned char>(delimiter));
  CsvRows rows(1);
  csv_parse(&parser, text.data(), text.size(), add_field, end_row, &rows);
  // A stray quote inside a field is text, but one that is left open would swallow the rows after it.
  csv_set_opts(&parser, CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI);
  if (csv_fini(&parser, add_field, end_row, &rows) != 0) return std::nullopt;
  return rows;
}

std::vector<CsvRow> table_below(const CsvRows& rows, std::size_t titles, const std::string& source) {
  std::vector<CsvRow> table{{source + ":" + std::to_string(titles + 1), rows[titles]}};
  for (std::size_t index = titles + 1; index < rows.size(); ++index) {
    auto [where, fields] = CsvRow{source + ":" + std::to_string(index + 1), rows[index]};
    while (!fields.empty() && trim(fields.back()).empty()) fields.pop_back();
    if (fields.empty() || trim(fields.front()).starts_with('#') || rows[index] == rows[titles]) continue;
    if (fields.size() > rows[titles].size())
      throw InputError{where, "", "the row has more fields than there are titles", "quote a value that holds a comma"};
    fields.resize(rows[titles].size());
    table.push_back({where, fields});
  }
  return table;
}

}  // namespace

std::vector<CsvRow> read_csv_table(std::string_view text, const std::string& source,
                                   const std::function<bool(const std::vector<std::string>&)>& has_titles) {
  bool unclosed = false;
  for (const char delimiter : {',', ';', '\t', '|'}) {
    const auto rows = split_csv(std::string{text}, delimiter);
    unclosed = unclosed || !rows;
    for (std::size_t index = 0; rows && index < rows->size(); ++index) {
      if (has_titles((*rows)[index])) return table_below(*rows, index, source);
    }
  }
  if (unclosed) throw InputError{source, "", "a quote is opened and never closed", "close it, or remove it"};
  return {};
}

}  // namespace spillway::scenario
