#include "tools/report/document/fleet_tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace spillway::report {
namespace {

constexpr std::size_t kFleetRowsOnTerminal = 30;

template <typename Kind, typename Rows>
void add_fleet_section(Document& document, Medium medium, const std::string& heading, Kind block, Rows Kind::* rows) {
  const std::size_t all = (block.*rows).size();
  if (all == 0) return;
  const std::size_t shown = medium == Medium::terminal ? std::min(all, kFleetRowsOnTerminal) : all;
  (block.*rows).resize(shown);
  document.add(Heading{heading});
  document.add(std::move(block));
  if (shown < all) {
    document.add(Paragraph{fmt::format("And {} more: --html and --json list them all.", all - shown), Tone::muted});
  }
}

}  // namespace

Cell change_cell(double before, double after) {
  constexpr double kNotableChange = 0.05;
  if (before == after) return {"same", Tone::muted};
  if (before == 0) return {"from none", Tone::warning};
  const double change = (after / before) - 1;
  const Tone notable = change > 0 ? Tone::warning : Tone::good;
  return {fmt::format("{:+.{}f}%", change * 100, std::abs(change) < 0.1 ? 1 : 0),
          std::abs(change) < kNotableChange ? Tone::plain : notable};
}

void add_fleet_table(Document& document, Medium medium, const std::string& heading, Table table) {
  table.sortable = !table.columns.front().title.empty();
  add_fleet_section(document, medium, heading, std::move(table), &Table::rows);
}

void add_fleet_list(Document& document, Medium medium, const std::string& heading, Bullets list) {
  add_fleet_section(document, medium, heading, std::move(list), &Bullets::items);
}

void add_premises(Document& document, const std::vector<std::pair<std::string, std::string>>& premises) {
  Table table{{{"", Align::left}, {"", Align::prose}}};
  for (const auto& [name, value] : premises) {
    if (!value.empty()) table.rows.push_back({{name, Tone::muted}, value});
  }
  document.add(Heading{"What this answer rests on"});
  document.add(std::move(table));
}

std::string some_of(std::span<const std::string_view> names) {
  constexpr std::size_t kShown = 3;
  const auto shown = names.first(std::min(names.size(), kShown));
  return fmt::format("{}{}", fmt::join(shown, ", "),
                     names.size() > kShown ? fmt::format(" and {} more", names.size() - kShown) : "");
}

}  // namespace spillway::report
