#include "tools/report/figures/chart.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "tools/report/document/text.h"
#include "tools/report/render/render.h"

namespace spillway::report {
namespace {

constexpr double kSpaceForTickBelow = 100;
constexpr double kSpaceForTickLeft = 40;
constexpr double kLineHeight = 13;
constexpr double kMiddleToBaseline = 4;

/// The smallest round step in the unit that is at least `least`.
double round_step(Unit unit, double least) {
  constexpr auto kTimes =
      std::to_array<double>({15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200});
  if (unit == Unit::bytes) return std::exp2(std::ceil(std::log2(std::max(least, 1.0))));
  if (unit != Unit::number && least > kTimes.back()) return 86'400 * std::ceil(least / 86'400);
  if (unit != Unit::number && least > 10) return *std::ranges::lower_bound(kTimes, least);
  const double power = std::pow(10, std::floor(std::log10(least)));
  return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

std::vector<double> ticks_of(const Axis& axis, double count) {
  const double low = axis.logarithmic ? std::log2(axis.low) : axis.low;
  const double high = axis.logarithmic ? std::log2(axis.high) : axis.high;
  const double least = (high - low) / std::max(count, 2.0);
  const double step = axis.logarithmic ? std::ceil(least) : round_step(axis.unit, least);
  const double first = std::ceil(low / step);
  std::vector<double> ticks;
  for (int i = 0; axis.unit != Unit::unlabelled && i <= count + 2 && (first + i) * step <= high; ++i)
    ticks.push_back(axis.logarithmic ? std::exp2((first + i) * step) : (first + i) * step);
  return ticks;
}

std::string tick_label(const Axis& axis, double value) {
  const double span = axis.high - axis.low;
  if (axis.unit == Unit::clock) return format_time_of_day(value, span < 600);
  if (axis.unit == Unit::number || value == 0) return fmt::format("{:.6g}", value);
  if (axis.unit == Unit::bytes) return format_size(Bytes::checked(std::min(value, kMaxBytes.real())));
  if (span > 4 * 3600) return fmt::format("{:.4g} h", value / 3600);
  return span > 300 ? fmt::format("{:.4g} min", value / 60) : fmt::format("{:.5g} s", value);
}

double share_along(const Axis& axis, double value) {
  const double share = axis.logarithmic ? std::log(std::max(value / axis.low, 1.0)) / std::log(axis.high / axis.low)
                                        : (value - axis.low) / (axis.high - axis.low);
  return std::clamp(share, 0.0, 1.0);
}

std::string point_list(const std::vector<Point>& points) {
  return joined(mapped(points, [](Point point) { return fmt::format("{:.1f},{:.1f}", point.x, point.y); }), " ");
}

}  // namespace

std::string Chart::markup() const {
  return fmt::format(R"(<svg data-plot="{}" role="img" aria-label="{}" viewBox="0 0 {:.0f} {:.0f}">{}</svg>)", kind_,
                     escape_markup(label_), kFigureWidth, height_, body_);
}

void Chart::shape(std::string_view element, const std::string& geometry, Tone tone, Fill fill, std::string_view tip) {
  const char* style = std::array{"solid", "tint", "framed"}.at(static_cast<std::size_t>(fill));
  body_ += fmt::format(R"(<{} {} class="{} {}")", element, geometry, css_class(tone), style);
  body_ += tip.empty() ? "/>" : fmt::format("><title>{}</title></{}>", escape_markup(tip), element);
}

void Chart::rect(Box box, Tone tone, Fill fill, std::string_view tip) {
  height_ = std::max(height_, box.bottom() + 2);
  const std::string size = fmt::format(R"(width="{:.1f}" height="{:.1f}")", std::max(box.width, 0.0), box.height);
  shape("rect", fmt::format(R"(x="{:.1f}" y="{:.1f}" {} rx="2")", box.x, box.y, size), tone, fill, tip);
}

void Chart::circle(Point centre, double radius, Tone tone, std::string_view tip) {
  shape("circle", fmt::format(R"(cx="{:.1f}" cy="{:.1f}" r="{:.1f}")", centre.x, centre.y, radius), tone, Fill::solid,
        tip);
}

void Chart::line(const std::vector<Point>& points, Tone tone, Stroke stroke) {
  const char* style = std::array{"thin", "thick", "dashed", "faint"}.at(static_cast<std::size_t>(stroke));
  body_ += fmt::format(R"(<polyline points="{}" class="{} {}"/>)", point_list(points), css_class(tone), style);
}

void Chart::text(Point at, std::string_view content, Tone tone, Anchor anchor) {
  constexpr std::array<std::string_view, 3> kAnchors{"", R"( text-anchor="middle")", R"( text-anchor="end")"};
  height_ = std::max(height_, at.y + 10);
  body_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" class="{}"{}>{}</text>)", at.x, at.y + kMiddleToBaseline,
                       css_class(tone), kAnchors.at(static_cast<std::size_t>(anchor)), escape_markup(content));
}

void Chart::open_plot(Box plot, Axis across, Axis up) {
  plot_ = plot;
  across_ = std::move(across);
  up_ = std::move(up);
  for (Axis* axis : {&across_, &up_}) {
    if (axis->high == axis->low) axis->high += std::max(std::abs(axis->low), 1.0);
  }
  for (const double value : ticks_of(across_, plot.width / kSpaceForTickBelow)) {
    const double x = at({value, 0}).x;
    line({{x, plot.y}, {x, plot.bottom() + 4}}, Tone::muted, Stroke::faint);
    text({x, plot.bottom() + 14}, tick_label(across_, value), Tone::muted, Anchor::middle);
  }
  for (const double value : ticks_of(up_, plot.height / kSpaceForTickLeft)) {
    const double y = at({0, value}).y;
    line({{plot.x - 4, y}, {plot.right(), y}}, Tone::muted, Stroke::faint);
    text({plot.x - 8, y}, tick_label(up_, value), Tone::muted, Anchor::end);
  }
  if (!across_.title.empty())
    text({plot.x + (plot.width / 2), plot.bottom() + 32}, across_.title, Tone::muted, Anchor::middle);
  if (!up_.title.empty()) text({plot.x - 60, plot.y - 16}, up_.title, Tone::muted);
}

void Chart::open_rows(Box first_row, Axis across, const std::vector<std::string>& labels) {
  const auto count = static_cast<double>(labels.size());
  row_height_ = first_row.height;
  open_plot({first_row.x, first_row.y, first_row.width, row_height_ * count}, std::move(across),
            {.low = count, .high = 0});
  for (std::size_t row = 0; row < labels.size() && row_height_ >= kLineHeight; ++row)
    text({0, in_row(row, 0).y}, shorten(labels[row], characters_in(first_row.x)));
}

Point Chart::at(Point value) const {
  return {plot_.x + (plot_.width * share_along(across_, value.x)),
          plot_.bottom() - (plot_.height * share_along(up_, value.y))};
}

void Chart::area(const std::vector<double>& levels, Tone tone, Fill fill) {
  std::vector<Point> outline{{plot_.right(), plot_.bottom()}, {plot_.x, plot_.bottom()}};
  double x = plot_.x;
  for (const double level : levels) {
    const double y = at({0, level}).y;
    if (y != outline.back().y) outline.insert(outline.end(), {{x, outline.back().y}, {x, y}});
    x += plot_.width / static_cast<double>(levels.size());
  }
  outline.push_back({x, outline.back().y});
  shape("polygon", fmt::format(R"(points="{}")", point_list(outline)), tone, fill);
}

void Chart::curve(const std::vector<Point>& values, Tone tone, Stroke stroke) {
  line(mapped(values, [&](Point value) { return at(value); }), tone, stroke);
}

void Chart::bar(std::size_t row, double from, double to, Tone tone, Fill fill, std::string_view tip) {
  const Point start = in_row(row, from);
  rect({start.x, start.y - (0.3 * row_height_), std::max(in_row(row, to).x - start.x, 1.5), 0.6 * row_height_}, tone,
       fill, tip);
}

void Chart::stroke(std::size_t row, double value) {
  const auto [x, y] = in_row(row, value);
  line({{x, y - (0.4 * row_height_)}, {x, y + (0.4 * row_height_)}}, Tone::plain, Stroke::thick);
}

void Chart::note(std::size_t row, double after, std::string_view words, Tone tone) {
  text({in_row(row, after).x + 8, in_row(row, after).y}, words, tone);
}

}  // namespace spillway::report
