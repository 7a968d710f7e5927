#include "tools/report/document/text.h"
#include "tools/report/render/render.h"

namespace spillway::report {
namespace {

std::string escape_markdown(std::string_view text) {
  constexpr std::string_view kActive = "\\`*_[]<>|~#&!$@";
  std::string escaped;
  for (const char letter : displayable(text)) {
    if (kActive.find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string block_markdown(const Lead& lead) {
  return "**" + escape_markdown(lead.badge) + "** " + escape_markdown(lead.text) + '\n';
}
std::string block_markdown(const Heading& heading) { return "### " + escape_markdown(heading.text) + '\n'; }
std::string block_markdown(const Paragraph& paragraph) { return escape_markdown(paragraph.text) + '\n'; }
std::string block_markdown(const auto& /*in_no_such_report*/) { return ""; }

std::string block_markdown(const Bullets& bullets) {
  std::string out;
  for (const auto& item : bullets.items) out += fmt::format("- {}\n", escape_markdown(item));
  return bullets.folded.empty() ? out : out + fmt::format("- And {} more.\n", bullets.folded.size());
}

std::string block_markdown(const Table& table) {
  const auto line = [](const auto& cells, const auto& text_of) {
    return "| " + joined(mapped(cells, text_of), " | ") + " |\n";
  };
  std::string out = line(table.columns, [](const Column& column) { return escape_markdown(column.title); });
  out += line(table.columns, [](const Column& column) { return column.align == Align::right ? "--:" : "---"; });
  for (const Row& row : table.rows) out += line(row, [](const Cell& cell) { return escape_markdown(cell.text); });
  return out;
}

}  // namespace

std::string to_markdown(const Document& document) {
  std::string out = fmt::format("## {}\n", escape_markdown(document.title));
  if (!document.subtitle.empty()) out += '\n' + escape_markdown(document.subtitle) + '\n';
  for (const auto& block : document.shown()) {
    const std::string text = std::visit([](const auto& each) { return block_markdown(each); }, block);
    if (!text.empty()) out += '\n' + text;
  }
  return out;
}

}  // namespace spillway::report
