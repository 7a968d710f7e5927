#include <algorithm>
#include <array>

#include "tools/report/document/text.h"
#include "tools/report/render/render.h"

namespace spillway::report {
namespace {

constexpr int kColumnGap = 2;
constexpr int kNarrowestProse = 36;

/// In the order of Tone. Those of figures have none.
constexpr std::array<std::string_view, 12> kAnsiCodes{"", "2", "1", "1;32", "1;33", "1;35", "1;31"};

std::string spaces(int count) { return fmt::format("{:{}}", "", count); }

struct TerminalWriter {
  void operator()(const Lead& lead) {
    indent = 0;
    open_block();
    out += paint(lead.badge, lead.tone, style) + spaces(kColumnGap);
    const int margin = display_width(lead.badge) + kColumnGap;
    flow(lead.text, Tone::plain, margin);
    if (lead.detail.empty()) return;
    out += '\n' + spaces(margin);
    flow(lead.detail, Tone::muted, margin);
  }

  void operator()(const Heading& title) {
    heading = title.text;
    indent = 2;
  }

  void operator()(const Paragraph& paragraph) {
    open_block();
    out += spaces(indent);
    flow(paragraph.text, paragraph.tone, indent);
  }

  void operator()(const Bullets& bullets) {
    open_block();
    for (const auto& item : bullets.items) {
      out += spaces(indent) + "- ";
      flow(item, Tone::plain, indent + 2);
    }
    if (bullets.folded.empty()) return;
    out += spaces(indent);
    flow(fmt::format("And {} more, which --html and --json list.", bullets.folded.size()), Tone::muted, indent);
  }

  void operator()(const Code& code) {
    open_block();
    for (const auto& line : code.lines) out += spaces(indent) + displayable(line) + '\n';
  }

  void operator()(const Table& table) {
    std::vector<Row> rows = table.rows;
    const auto title = [](const Column& column) { return Cell{column.title, Tone::muted}; };
    if (table.has_header()) rows.insert(rows.begin(), mapped(table.columns, title));
    std::vector<int> widths(table.columns.size());
    for (const auto& row : rows) {
      for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
    }
    open_block();
    for (const auto& row : rows) write_row(row, table.columns, widths);
  }

  void operator()(const auto& /*page_only*/) {}

  static int width_of(const Cell& cell) { return display_width(displayable(cell.text)); }

  /// A heading is written with the first block under it, so that one over nothing but figures does not show.
  void open_block() {
    if (!out.empty()) out += '\n';
    if (!heading.empty()) out += paint(std::exchange(heading, {}), Tone::strong, style) + '\n';
  }

  /// Continues the current line, which has reached column `margin`.
  void flow(std::string_view text, Tone tone, int margin) {
    int lead_in = 0;
    for (const auto& line : wrap(text, std::max(style.columns - margin, kNarrowestProse))) {
      out += spaces(std::exchange(lead_in, margin)) + paint(line, tone, style);
      end_line();
    }
  }

  void write_row(const Row& row, const std::vector<Column>& columns, const std::vector<int>& widths) {
    int margin = indent;
    out += spaces(margin);
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (columns[i].align == Align::prose && i + 1 == row.size()) return flow(row[i].text, row[i].tone, margin);
      const std::string text = paint(row[i].text, row[i].tone, style);
      const std::string padding = spaces(widths[i] - width_of(row[i]));
      out += columns[i].align == Align::right ? padding + text : text + padding;
      out += spaces(kColumnGap);
      margin += widths[i] + kColumnGap;
    }
    end_line();
  }

  void end_line() {
    while (out.ends_with(' ')) out.pop_back();
    out += '\n';
  }

  TerminalStyle style;
  std::string out;
  std::string heading;
  int indent = 0;
};

}  // namespace

std::string paint(std::string_view text, Tone tone, const TerminalStyle& style) {
  const auto code = kAnsiCodes.at(static_cast<std::size_t>(tone));
  if (!style.colour || code.empty() || text.empty()) return displayable(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", code, displayable(text));
}

std::string to_text(const Document& document, const TerminalStyle& style) {
  TerminalWriter writer{style};
  if (!document.title.empty()) writer.flow(document.title, Tone::strong, 0);
  if (!document.subtitle.empty()) writer.flow(document.subtitle, Tone::muted, 0);
  for (const auto& block : document.shown()) std::visit(writer, block);
  return std::move(writer.out);
}

}  // namespace spillway::report
