#include <algorithm>

#include "tools/cli/invocation.h"
#include "tools/planning/check/find_jobs.h"

namespace spillway::cli {
namespace {

/// Logs that are named one by one are runs of one job, and so is a folder or server with one log.
bool is_fleet(const std::vector<std::string>& inputs, const Options& options) {
  const std::vector<std::string> sources = planning::find_jobs(inputs, library::Request{options}.reading()).sources;
  return std::ranges::any_of(sources, [&](const std::string& source) {
    const bool named = std::ranges::count(inputs, source) > 0;
    const bool is_scenario = source.find(".json") != std::string::npos && !eventlog::is_one_log(source);
    return sources.size() > 1 ? is_scenario || !named : is_scenario && !named;
  });
}

ExitCode answer_headroom(Invocation& invocation) {
  const std::vector<std::string>& inputs = invocation.arguments().inputs;
  if (is_fleet(inputs, invocation.fleet_question())) {
    invocation.answer(headroom(inputs, invocation.fleet_question()));
  } else {
    invocation.answer(invocation.load_job().headroom(invocation.question()));
  }
  return ExitCode::answered;
}

}  // namespace

Command headroom_command() {
  return {.name = "headroom",
          .question = "At what data growth does it start to spill, and to fail?",
          .inputs = "INPUT...",
          .examples = {"spillway headroom app.zstd", "spillway headroom app.zstd --executor-memory 8g --max-scale 10",
                       "spillway headroom logs/"},
          .options = {{"--max-scale", OptionKind::value, "X", "look up to X times the data (default: 100, if quick)"}},
          .run = answer_headroom};
}

}  // namespace spillway::cli
