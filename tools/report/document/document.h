#pragma once

#include <string>
#include <variant>
#include <vector>

// What a command has to say, once, for both the terminal and the HTML page. Every string here is plain text, which
// the renderers escape; only Figure::svg is markup.
namespace spillway::report {

/// Where a document will be shown. A page has room for figures and longer tables.
enum class Medium { terminal, page };

/// A colour by its meaning. The last five are for figures.
enum class Tone { plain, muted, strong, good, notice, warning, bad, execution, storage, user, native, reserved };

/// The answer, after a word or two in colour.
struct Lead {
  Tone tone = Tone::plain;
  std::string badge;
  std::string text;    ///< what happens, and what to change
  std::string detail;  ///< why, in smaller print below
};

struct Heading {
  std::string text;
};

struct Paragraph {
  std::string text;
  Tone tone = Tone::plain;
};

struct Bullets {
  std::vector<std::string> items;
  std::vector<std::string> folded;  ///< a page shows them on request, and text only counts them
};

/// Lines to paste, which are never wrapped.
struct Code {
  std::vector<std::string> lines;
};

struct Cell {
  Cell(std::string content = {}, Tone colour = Tone::plain) : text{std::move(content)}, tone{colour} {}
  Cell(const char* content, Tone colour = Tone::plain) : text{content}, tone{colour} {}

  std::string text;
  Tone tone;
};

/// `prose` is for a last column of sentences, which wraps.
enum class Align { left, right, prose };

/// A bare title is that of a column of figures.
struct Column {
  Column(std::string name, Align side = Align::right) : title{std::move(name)}, align{side} {}
  Column(const char* name) : Column{std::string{name}} {}

  std::string title;
  Align align;
};
inline Column left(std::string title) { return {std::move(title), Align::left}; }
inline Column prose(std::string title) { return {std::move(title), Align::prose}; }

using Row = std::vector<Cell>;
struct Document;

struct Table {
  std::vector<Column> columns;
  std::vector<Row> rows;
  /// For each row, or for none: the blocks that a page shows when the row is opened.
  std::vector<Document> details;
  bool sortable = false;  ///< a page lets the reader sort and filter the rows

  /// The header is left out when every title is empty.
  [[nodiscard]] bool has_header() const;
};

struct LegendEntry {
  Tone tone = Tone::plain;
  std::string label;
};

/// Shown on the page only.
struct Figure {
  std::string svg;  ///< from Chart::markup()
  std::vector<LegendEntry> legend;
  std::string caption;
};

using Block = std::variant<Lead, Heading, Paragraph, Bullets, Code, Table, Figure>;

struct Document {
  std::string title;
  std::string subtitle;
  std::vector<Block> blocks;

  void add(Block block) { blocks.push_back(std::move(block)); }
  void add_small_print(std::string text) { add(Paragraph{std::move(text), Tone::muted}); }
  /// A heading shows only over something.
  void add(std::string heading, Block block);
  /// The same for a table or list of many jobs, which a terminal cuts short. On a page the table sorts and filters.
  void add_jobs(std::string heading, Table table, Medium medium);
  void add_jobs(std::string heading, const std::vector<std::string>& items, Medium medium);
  /// The blocks without empty lists, tables and columns, and with every row as long as its header.
  [[nodiscard]] std::vector<Block> shown() const;
};

/// Rows of a name and a sentence, without a header.
inline Table facts_table(std::vector<Row> rows = {}) { return {{left(""), prose("")}, std::move(rows)}; }

}  // namespace spillway::report
