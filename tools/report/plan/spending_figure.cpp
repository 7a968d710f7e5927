#include <algorithm>

#include "tools/report/document/text.h"
#include "tools/report/figures/svg.h"
#include "tools/report/plan/plan_report.h"

namespace spillway::report {

Figure spending_figure(std::span<const SpendingBars> jobs, const std::string& caption) {
  constexpr double kJobHeight = 38;
  constexpr double kBarHeight = 14;
  constexpr double kJobNameWidth = 230;
  constexpr double kAmountWidth = 80;
  double most = 0;
  for (const SpendingBars& job : jobs) most = std::max({most, job.before, job.after});
  const Box plot{kJobNameWidth, 4, kFigureWidth - kJobNameWidth - kAmountWidth,
                 kJobHeight * static_cast<double>(jobs.size())};
  const Axis cost = Axis::linear(Unit::number, 0, most, plot.x, plot.right());
  Svg svg{"spending", "The cost of each job, today and under the plan", plot.bottom() + 24};
  cost.draw_below(svg, plot);

  const auto bar = [&](double top, double amount, Tone tone) {
    svg.rect({plot.x, top, cost(amount) - plot.x, kBarHeight}, tone);
    svg.text({cost(amount) + 6, top + (kBarHeight / 2)}, format_number(amount), Tone::muted);
  };
  double middle = plot.y + (kJobHeight / 2);
  for (const SpendingBars& job : jobs) {
    svg.text({0, middle}, shorten(job.name, characters_in(kJobNameWidth)), Tone::strong);
    bar(middle - kBarHeight - 1, job.before, Tone::reserved);
    bar(middle + 1, job.after, Tone::execution);
    middle += kJobHeight;
  }
  return {svg.markup(), {{Tone::reserved, "today"}, {Tone::execution, "planned"}}, caption};
}

}  // namespace spillway::report
