#include "tools/report/figures/svg.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "tools/report/document/text.h"
#include "tools/report/render/render.h"

namespace spillway::report {
namespace {

constexpr double kCharacterWidth = 7;  // generous for 12 px sans-serif
constexpr double kMiddleToBaseline = 4;

std::string classes(Tone tone, Fill fill) {
  constexpr std::array<std::string_view, 4> kFills{"solid", "tint", "framed", "blank"};
  return fmt::format(R"(class="{} {}")", css_class(tone), kFills.at(static_cast<std::size_t>(fill)));
}

std::string classes(Tone tone, Stroke stroke) {
  constexpr std::array<std::string_view, 4> kStrokes{"thin", "thick", "dashed", "faint"};
  return fmt::format(R"(class="{} {}")", css_class(tone), kStrokes.at(static_cast<std::size_t>(stroke)));
}

std::string close_with_tip(std::string_view element, std::string_view tip) {
  return tip.empty() ? "/>" : fmt::format("><title>{}</title></{}>", escape_markup(tip), element);
}

std::string point_list(std::span<const Point> points) {
  std::string list;
  for (const auto& point : points) list += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
  return list;
}

constexpr double kSpaceForLabelBelow = 100;
constexpr double kSpaceForLabelLeft = 40;

/// The smallest round step in the unit that is at least `least`.
double round_step(Unit unit, double least) {
  if (unit == Unit::bytes) return std::exp2(std::ceil(std::log2(std::max(least, 1.0))));
  if (unit == Unit::seconds && least > 10) {
    for (const double step : {15, 30, 60, 120, 300, 600, 900, 1800}) {
      if (step >= least) return step;
    }
    return 3600 * round_step(Unit::number, std::max(least / 3600, 1.0));
  }
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double multiple : {1, 2, 5}) {
    if (multiple * power >= least) return multiple * power;
  }
  return 10 * power;
}

}  // namespace

Svg::Svg(std::string_view kind, std::string_view label, double height)
    : body_{fmt::format(R"(<svg data-plot="{}" role="img" aria-label="{}" viewBox="0 0 {:.0f} {:.0f}">)",
                        escape_markup(kind), escape_markup(label), kFigureWidth, height)} {}

void Svg::rect(Box box, Tone tone, Fill fill, std::string_view tip) {
  body_ += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="2" {}{})", box.x, box.y,
                       std::max(box.width, 0.0), std::max(box.height, 0.0), classes(tone, fill),
                       close_with_tip("rect", tip));
}

void Svg::circle(Point centre, double radius, Tone tone, Fill fill, std::string_view tip) {
  body_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{:.1f}" {}{})", centre.x, centre.y, radius,
                       classes(tone, fill), close_with_tip("circle", tip));
}

void Svg::polygon(std::span<const Point> points, Tone tone, Fill fill) {
  body_ += fmt::format(R"(<polygon points="{}" {}/>)", point_list(points), classes(tone, fill));
}

void Svg::line(Point from, Point to, Tone tone, Stroke stroke) { polyline(std::array{from, to}, tone, stroke); }

void Svg::polyline(std::span<const Point> points, Tone tone, Stroke stroke) {
  body_ += fmt::format(R"(<polyline points="{}" {}/>)", point_list(points), classes(tone, stroke));
}

void Svg::text(Point at, std::string_view content, Tone tone, Anchor anchor) {
  constexpr std::array<std::string_view, 3> kAnchors{"", R"( text-anchor="middle")", R"( text-anchor="end")"};
  body_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" class="{}"{}>{}</text>)", at.x, at.y + kMiddleToBaseline,
                       css_class(tone), kAnchors.at(static_cast<std::size_t>(anchor)), escape_markup(content));
}

int characters_in(double width) { return static_cast<int>(width / kCharacterWidth); }

Axis Axis::linear(Unit unit, double low, double high, double from, double to) {
  Axis axis;
  axis.unit_ = unit;
  axis.low_ = low;
  axis.high_ = high > low ? high : low + std::max(std::abs(low), 1.0);
  axis.from_ = from;
  axis.to_ = to;
  return axis;
}

Axis Axis::logarithmic(Unit unit, double low, double high, double from, double to) {
  Axis axis = linear(unit, low, high, from, to);
  axis.logarithmic_ = true;
  return axis;
}

double Axis::operator()(double value) const {
  const double inside = std::clamp(value, low_, high_);
  const double share =
      logarithmic_ ? std::log(inside / low_) / std::log(high_ / low_) : (inside - low_) / (high_ - low_);
  return from_ + (share * (to_ - from_));
}

std::vector<double> Axis::ticks(double count) const {
  const double low = logarithmic_ ? std::log2(low_) : low_;
  const double high = logarithmic_ ? std::log2(high_) : high_;
  const double least = (high - low) / std::max(count, 2.0);
  const double step = logarithmic_ ? std::ceil(least) : round_step(unit_, least);
  const double first = std::ceil(low / step);
  std::vector<double> values;
  for (int i = 0; i <= count + 2 && (first + i) * step <= high; ++i) {
    values.push_back(logarithmic_ ? std::exp2((first + i) * step) : (first + i) * step);
  }
  return values;
}

std::string Axis::label(double value) const {
  if (value == 0) return "0";
  if (unit_ == Unit::bytes) {
    constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    const double power = std::clamp(std::floor(std::log2(value) / 10), 0.0, 6.0);
    return fmt::format("{:.4g} {}", value / std::exp2(10 * power), kUnits.at(static_cast<std::size_t>(power)));
  }
  if (unit_ != Unit::seconds) return fmt::format("{:.6g}", value);
  if (high_ - low_ > 4 * 3600) return fmt::format("{:.4g} h", value / 3600);
  return high_ - low_ > 300 ? fmt::format("{:.4g} min", value / 60) : fmt::format("{:.5g} s", value);
}

void Axis::draw_below(Svg& svg, Box plot, std::string_view title) const {
  for (const double value : ticks(plot.width / kSpaceForLabelBelow)) {
    const double x = (*this)(value);
    svg.line({x, plot.y}, {x, plot.bottom() + 4}, Tone::muted, Stroke::faint);
    svg.text({x, plot.bottom() + 14}, label(value), Tone::muted, Anchor::middle);
  }
  if (!title.empty()) svg.text({plot.x + (plot.width / 2), plot.bottom() + 32}, title, Tone::muted, Anchor::middle);
}

void Axis::draw_left(Svg& svg, Box plot, std::string_view title) const {
  for (const double value : ticks(plot.height / kSpaceForLabelLeft)) {
    const double y = (*this)(value);
    svg.line({plot.x - 4, y}, {plot.right(), y}, Tone::muted, Stroke::faint);
    svg.text({plot.x - 8, y}, label(value), Tone::muted, Anchor::end);
  }
  if (!title.empty()) svg.text({0, plot.y - 16}, title, Tone::muted);
}

}  // namespace spillway::report
