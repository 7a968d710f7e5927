#include <algorithm>
#include <set>

#include "model/config/spelling.h"
#include "tools/sparkplan/node_reader.h"

namespace spillway::sparkplan {
namespace {

/// The call within an expression such as `MakeDecimal(sum(x#1) windowspecdefinition(...), 17, 2)`; null if it has none.
/// Recursion is bounded by the limit on how deep brackets nest.
const Term* window_call(const Term& expression) {
  for (const Piece& piece : expression.pieces) {
    if (piece.kind == Piece::Kind::words && piece.text.ends_with("windowspecdefinition")) return &expression;
    for (const Term& item : piece.items) {
      if (const Term* call = window_call(item)) return call;
    }
  }
  return nullptr;
}

/// `specifiedwindowframe(RowFrame, -9, currentrow$())`
struct Frame {
  std::string_view text;  ///< empty if it is of no form that is known
  bool slides = false;
  std::optional<std::int64_t> rows;  ///< of a ROWS frame that slides
};

Frame frame_of(const Term& function) {
  const auto definition = bracket({&function, 1}, Piece::Kind::round, 1);
  const auto parts = definition.empty() ? definition : bracket(definition.last(1), Piece::Kind::round);
  if (parts.size() < 3 || !leading_words(definition.back()).ends_with("specifiedwindowframe")) return {};
  Frame frame{definition.back().text, !contains(definition.back().text, "unbounded")};
  if (!frame.slides || leading_words(parts[0]) != "RowFrame") return frame;
  const auto offset = [](const Term& bound) {
    constexpr std::int64_t kFarthest = std::int64_t{1} << 31;
    return std::clamp(leading_number(bound.text).value_or(0), -kFarthest, kFarthest);
  };
  frame.rows = std::max<std::int64_t>(offset(parts[2]) - offset(parts[1]) + 1, 0);
  return frame;
}

}  // namespace

// `Window [f(a#1) windowspecdefinition(k#2, frame) AS n#3], [k#2], [t#4 ASC NULLS FIRST]`. Spark omits an empty list.
NodeKind read_window(NodeText& text) {
  const Output results = text.bind_output(text.list(0));
  const auto keys = text.list(1);
  Window window{.results = results.columns, .partitioned = !keys.empty() && !contains(keys.front().text, " NULLS ")};
  if (omitted_fields(text.list(0)) > 0) text.unknown = "window functions that the plan leaves out";
  std::set<std::string_view> frames;  // functions over the same one share its rows
  for (const Term& expression : shown_fields(text.list(0))) {
    const Term* call = window_call(expression);
    if (call == nullptr) {
      text.output = {};  // Databricks lists the columns that pass through too
      continue;
    }
    const Frame frame = frame_of(*call);
    const Retains kept = retained_by(leading_words(*call));
    const auto arguments = bracket({call, 1}, Piece::Kind::round);
    if (kept == Retains::unknown || frame.text.empty()) text.unknown = unknown_function(leading_words(*call));
    if (grows_with_rows(kept) && !arguments.empty()) {
      window.collected.push_back({text.scope.bind(arguments.front()), kept, frame.rows});
    }
    if (!frame.slides || !frames.insert(frame.text).second) continue;
    window.sliding_rows += static_cast<double>(frame.rows.value_or(0));
    window.sliding_ranges += frame.rows ? 0 : 1;
  }
  text.output.append(results);
  return window;
}

}  // namespace spillway::sparkplan
