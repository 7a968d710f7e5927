#pragma once

#include <string_view>

#include "tools/report/document/document.h"

namespace spillway::report {

struct TerminalStyle {
  bool colour = false;
  int columns = 110;  ///< at which sentences wrap
};

/// Displayable text, in the tone's colour if the style has colour.
std::string paint(std::string_view text, Tone tone, const TerminalStyle& style);

std::string to_text(const Document& document, const TerminalStyle& style);

/// The class that gives an element the tone's colour.
std::string_view css_class(Tone tone);

/// One file that loads nothing. All of it can be read without its one script, which sorts and filters tables.
std::string to_html(const Document& document);

/// GitHub-flavoured Markdown, as for a comment on a pull request. It has no figures or code.
std::string to_markdown(const Document& document);

}  // namespace spillway::report
