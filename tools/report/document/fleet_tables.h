#pragma once

#include <span>
#include <string>
#include <string_view>

#include "tools/report/document/document.h"

// What the reports on many jobs share.
namespace spillway::report {

/// "+12%", in colour when the change is notable.
Cell change_cell(double before, double after);

/// Each adds a heading and its block, unless that is empty. On a terminal the block is cut short. On a page, a table
/// whose first column has a title sorts and filters, and its rows open to their Table::details.
void add_fleet_table(Document& document, Medium medium, const std::string& heading, Table table);
void add_fleet_list(Document& document, Medium medium, const std::string& heading, Bullets list);

/// What the answer rests on, such as {"Inputs", "logs/"} and {"Scale", "4 times today's data"}. One without a value is
/// left out.
void add_premises(Document& document, const std::vector<std::pair<std::string, std::string>>& premises);

/// "a, b, c and 4 more"
std::string some_of(std::span<const std::string_view> names);

}  // namespace spillway::report
