#include <array>

#include "tools/report/data/data.h"
#include "tools/report/document/text.h"
#include "tools/report/render/page_assets.h"
#include "tools/report/render/render.h"

namespace spillway::report {
namespace {

/// A name wider than this wraps, so that it cannot push the figures out of view.
constexpr int kWidestUnbroken = 24;
/// On a phone, each row of a wider table becomes a card.
constexpr std::size_t kMostColumnsOnPhone = 4;

/// `markup` with each of `texts` escaped and put in place of a {}.
std::string html(std::string_view markup, const auto&... texts) {
  return fmt::format(fmt::runtime(markup), escape_markup(texts)...);
}

std::string each(const auto& items, const auto& html_of_item) { return joined(mapped(items, html_of_item), ""); }

const char* align_class(const Column& column) {
  return std::array{"left", "right", "prose"}.at(static_cast<std::size_t>(column.align));
}

std::string cell_html(const Cell& cell, const Column& column, bool opens) {
  const std::string content = escape_markup(cell.text);
  return fmt::format(R"(<td class="{} {}{}" data-label="{}">{}</td>)", align_class(column), css_class(cell.tone),
                     display_width(cell.text) > kWidestUnbroken ? " long" : "", escape_markup(column.title),
                     opens ? "<details><summary>" + content + "</summary></details>" : content);
}

std::string html_of(const Document& document);

std::string html_of(const Lead& lead) {
  return html(R"(<div class="lead {}"><b>{}</b><span>{}<small>{}</small></span></div>)", css_class(lead.tone),
              lead.badge, lead.text, lead.detail);
}

std::string html_of(const Heading& heading) { return html("<h2>{}</h2>", heading.text); }

std::string html_of(const Paragraph& words) {
  return html(R"(<p class="{}">{}</p>)", css_class(words.tone), words.text);
}

std::string html_of(const Bullets& bullets) {
  const auto item = [](const std::string& text) { return html("<li>{}</li>\n", text); };
  const std::string list = "<ul>" + each(bullets.items, item) + "</ul>";
  return bullets.folded.empty() ? list
                                : fmt::format("{}<details><summary>{} more</summary><ul>{}</ul></details>", list,
                                              bullets.folded.size(), each(bullets.folded, item));
}

std::string html_of(const Code& code) {
  return "<pre>" + each(code.lines, [](const std::string& line) { return html("{}\n", line); }) + "</pre>";
}

std::string html_of(const Table& table) {
  const std::size_t width = table.columns.size();
  const bool cards = table.sortable || (table.has_header() && width > kMostColumnsOnPhone);
  const auto title = [](const Column& column) {
    return html(R"(<th class="{}">{}</th>)", align_class(column), column.title);
  };
  std::string out =
      html(R"(<div class="scroll"><table class="{}{}">)", table.sortable ? "sortable " : "", cards ? "cards" : "");
  if (table.has_header()) out += "<thead><tr>" + each(table.columns, title) + "</tr></thead>\n";
  // A row and its details share a <tbody>, so they move together. The style sheet opens them, without a script.
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    const std::string details = row < table.details.size() ? html_of(table.details[row]) : "";
    out += "<tbody><tr>";
    for (std::size_t i = 0; i < width; ++i)
      out += cell_html(table.rows[row][i], table.columns[i], !details.empty() && i == 0);
    if (!details.empty())
      out += fmt::format(R"(</tr><tr class="more"><td colspan="{}"><div>{}</div></td>)", width, details);
    out += "</tr></tbody>\n";
  }
  return out + "</table></div>";
}

std::string html_of(const Figure& figure) {
  const auto key = [](const LegendEntry& entry) {
    return html(R"(<span><i class="{}"></i>{}</span>)", css_class(entry.tone), entry.label);
  };
  return fmt::format(R"(<figure><div class="scroll">{}</div><div class="legend">{}</div>{}</figure>)", figure.svg,
                     each(figure.legend, key), html("<figcaption>{}</figcaption>", figure.caption));
}

/// Each heading opens a card, if anything follows it. The lead stands outside the cards.
std::string html_of(const Document& document) {
  std::string out;
  std::string heading;
  std::string card;
  const auto close_card = [&] {
    if (!card.empty()) out += "<section>" + std::exchange(heading, {}) + std::exchange(card, {}) + "</section>\n";
  };
  for (const Block& block : document.shown()) {
    const std::string text = std::visit([](const auto& any) { return html_of(any); }, block) + '\n';
    const bool is_heading = std::holds_alternative<Heading>(block);
    const bool outside = std::holds_alternative<Lead>(block);
    if (is_heading || outside) close_card();
    if (is_heading) heading = text;
    if (!is_heading) (outside ? out : card) += text;
  }
  close_card();
  return out;
}

}  // namespace

std::string_view css_class(Tone tone) {
  constexpr std::array<std::string_view, 12> kClasses{"plain", "muted",     "strong",  "good", "notice", "warning",
                                                      "bad",   "execution", "storage", "user", "native", "reserved"};
  return kClasses.at(static_cast<std::size_t>(tone));
}

std::string to_html(const Document& document) {
  const std::string body = html_of(document);
  const bool sorts = body.find(R"(<table class="sortable)") != std::string::npos;
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src '{5}'">
<title>{0} - Spillway</title>
<style>{1}</style></head>
<body><main><header><p class="brand">Spillway</p><h1>{0}</h1><p class="muted">{2}</p></header>{3}
<footer>Made by Spillway {4}</footer></main>{6}</body></html>
)",
                     escape_markup(document.title), kStyleSheet, escape_markup(document.subtitle), body, version(),
                     kScriptHash, sorts ? fmt::format("<script>{}</script>", kTableScript) : "");
}

}  // namespace spillway::report
