#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/report/document/document.h"

namespace spillway::report {

/// Every figure is this wide, in its own units, and is scaled to the page.
inline constexpr double kFigureWidth = 960;

struct Point {
  double x = 0;
  double y = 0;
};

struct Box {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  [[nodiscard]] double right() const { return x + width; }
  [[nodiscard]] double bottom() const { return y + height; }
};

/// `blank` hides what lies under the shape.
enum class Fill { solid, tint, framed, blank };
enum class Stroke { thin, thick, dashed, faint };
enum class Anchor { start, middle, end };

/// A drawing. All text is escaped. A `tip` shows when the pointer rests on the shape.
class Svg {
 public:
  /// `kind` is the element's data-plot attribute, and `label` is for screen readers.
  Svg(std::string_view kind, std::string_view label, double height);

  void rect(Box box, Tone tone, Fill fill = Fill::solid, std::string_view tip = {});
  void circle(Point centre, double radius, Tone tone, Fill fill = Fill::solid, std::string_view tip = {});
  void polygon(std::span<const Point> points, Tone tone, Fill fill = Fill::solid);
  void line(Point from, Point to, Tone tone, Stroke stroke = Stroke::thin);
  void polyline(std::span<const Point> points, Tone tone, Stroke stroke = Stroke::thick);
  /// `at.y` is the middle of the line of text.
  void text(Point at, std::string_view content, Tone tone = Tone::plain, Anchor anchor = Anchor::start);

  [[nodiscard]] std::string markup() const { return body_ + "</svg>"; }

 private:
  std::string body_;
};

/// How many characters of a figure's text fit in `width`.
int characters_in(double width);

/// Decides where an axis has its ticks and how they are written.
enum class Unit { number, bytes, seconds };

/// Places values from `low` to `high` between the positions `from` and `to`. Values outside stay at the ends.
class Axis {
 public:
  static Axis linear(Unit unit, double low, double high, double from, double to);
  /// `low` must be above 0.
  static Axis logarithmic(Unit unit, double low, double high, double from, double to);

  [[nodiscard]] double operator()(double value) const;

  /// Ticks, their labels and grid lines: under `plot`, or to its left.
  void draw_below(Svg& svg, Box plot, std::string_view title = {}) const;
  void draw_left(Svg& svg, Box plot, std::string_view title = {}) const;

 private:
  Axis() = default;
  [[nodiscard]] std::vector<double> ticks(double count) const;
  [[nodiscard]] std::string label(double value) const;

  Unit unit_ = Unit::number;
  bool logarithmic_ = false;
  double low_ = 0;
  double high_ = 1;
  double from_ = 0;
  double to_ = 1;
};

}  // namespace spillway::report
