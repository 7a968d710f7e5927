#include "tools/library/renderer.h"

#include "tools/report/render/render.h"

namespace spillway {

std::string Report::text(int columns, bool colour) const {
  return report::to_text(renderer_->document(report::Medium::terminal), {.colour = colour, .columns = columns});
}

std::string Report::json() const { return renderer_->json().pretty(); }

std::string Report::csv() const { return renderer_->csv(); }

std::string Report::html() const { return report::to_html(renderer_->document(report::Medium::page)); }

}  // namespace spillway
