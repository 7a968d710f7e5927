#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace spillway::scenario {

struct CsvRow {
  std::string where;  ///< the file and line
  std::vector<std::string> fields;
};

/// A table as a spreadsheet saves it, with any usual delimiter. It starts with the first row that `has_titles`, and is
/// empty if there is none. Every row has a field for each title; empty ones and comments are left out.
/// Throws InputError.
std::vector<CsvRow> read_csv_table(std::string_view text, const std::string& source,
                                   const std::function<bool(const std::vector<std::string>&)>& has_titles);

}  // namespace spillway::scenario
