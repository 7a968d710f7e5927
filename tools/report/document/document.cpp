#include "tools/report/document/document.h"

#include <algorithm>

#include "tools/report/document/text.h"

namespace spillway::report {
namespace {

constexpr std::size_t kJobsOnTerminal = 30;
constexpr int kJobNameColumns = 33;  // room for a YARN application's id

void drop_empty_columns(Table& table) {
  for (Row& row : table.rows) row.resize(table.columns.size());
  for (auto column = std::ssize(table.columns); column-- > 0;) {
    if (std::ranges::any_of(table.rows, [&](const Row& row) { return !row.begin()[column].text.empty(); })) continue;
    table.columns.erase(table.columns.begin() + column);
    for (Row& row : table.rows) row.erase(row.begin() + column);
  }
}

}  // namespace

void Document::add(std::string heading, Block block) {
  add(Heading{std::move(heading)});
  add(std::move(block));
}

void Document::add_jobs(std::string heading, Table table, Medium medium) {
  const std::size_t all = table.rows.size();
  if (all == 0) return;
  const std::size_t shown = medium == Medium::terminal ? std::min(all, kJobsOnTerminal) : all;
  table.rows.resize(shown);
  for (Row& row : table.rows)
    row[0] = {medium == Medium::terminal ? shorten(row[0].text, kJobNameColumns) : row[0].text, Tone::strong};
  table.sortable = true;
  add(std::move(heading), std::move(table));
  if (shown < all) add_small_print(fmt::format("And {} more, which --html and --json list.", all - shown));
}

void Document::add_jobs(std::string heading, const std::vector<std::string>& items, Medium medium) {
  const auto end =
      items.size() > kJobsOnTerminal && medium == Medium::terminal ? items.begin() + kJobsOnTerminal : items.end();
  if (!items.empty()) add(std::move(heading), Bullets{{items.begin(), end}, {end, items.end()}});
}

std::vector<Block> Document::shown() const {
  std::vector<Block> kept;
  for (const Block& block : blocks) {
    if (const auto* bullets = std::get_if<Bullets>(&block); bullets != nullptr && bullets->items.empty()) continue;
    if (const auto* table = std::get_if<Table>(&block); table != nullptr && table->rows.empty()) continue;
    if (auto* table = std::get_if<Table>(&kept.emplace_back(block))) drop_empty_columns(*table);
  }
  return kept;
}

bool Table::has_header() const {
  return std::ranges::any_of(columns, [](const Column& column) { return !column.title.empty(); });
}

}  // namespace spillway::report
