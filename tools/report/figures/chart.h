#pragma once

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

enum class Fill { solid, tint, framed };
enum class Stroke { thin, thick, dashed, faint };
enum class Anchor { start, middle, end };

/// Decides where an axis has its ticks and how they are written. `clock` is the time of day, in seconds.
enum class Unit { unlabelled, number, bytes, seconds, clock };

/// Values outside its range stay at the ends.
struct Axis {
  Unit unit = Unit::unlabelled;
  double low = 0;
  double high = 0;
  std::string title;
  bool logarithmic = false;  ///< needs `low` above 0
};

/// How many characters of a figure's text fit in `width`, at a generous 7 units each.
inline int characters_in(double width) { return static_cast<int>(width / 7); }

/// An SVG drawing, as high as what is in it. All text is escaped. A `tip` shows when the pointer rests on the shape.
class Chart {
 public:
  /// `kind` is the element's data-plot attribute, and `label` is for screen readers.
  Chart(std::string_view kind, std::string_view label) : kind_{kind}, label_{label} {}
  [[nodiscard]] std::string markup() const;

  // These take places in the drawing.
  void rect(Box box, Tone tone, Fill fill = Fill::solid, std::string_view tip = {});
  void circle(Point centre, double radius, Tone tone, std::string_view tip);
  void line(const std::vector<Point>& points, Tone tone, Stroke stroke = Stroke::thin);
  /// `at.y` is the middle of the line of text.
  void text(Point at, std::string_view content, Tone tone = Tone::plain, Anchor anchor = Anchor::start);
  void open_plot(Box plot, Axis across, Axis up);
  /// A plot in which row N spans N to N + 1 from the top. Labels stand to its left, if the rows are high enough.
  void open_rows(Box first_row, Axis across, const std::vector<std::string>& labels);

  // These take values, in the plot that was opened last.
  [[nodiscard]] Point at(Point value) const;
  /// Steps of equal width from left to right, filled down to the bottom.
  void area(const std::vector<double>& levels, Tone tone, Fill fill = Fill::solid);
  void curve(const std::vector<Point>& values, Tone tone, Stroke stroke = Stroke::thin);

  // These draw in one row.
  void bar(std::size_t row, double from, double to, Tone tone, Fill fill, std::string_view tip = {});
  void whisker(std::size_t row, double from, double to, Tone tone) { line({in_row(row, from), in_row(row, to)}, tone); }
  void stroke(std::size_t row, double value);
  void note(std::size_t row, double after, std::string_view words, Tone tone = Tone::muted);
  [[nodiscard]] Point in_row(std::size_t row, double value) const {
    return at({value, static_cast<double>(row) + 0.5});
  }

 private:
  void shape(std::string_view element, const std::string& geometry, Tone tone, Fill fill, std::string_view tip = {});

  std::string kind_;
  std::string label_;
  std::string body_;
  double height_ = 0;
  Box plot_;
  Axis across_;
  Axis up_;
  double row_height_ = 0;
};

}  // namespace spillway::report
