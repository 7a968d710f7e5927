// The one file that includes CLI11, which is slow to compile.
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "tools/cli/command.h"
#include "tools/report/document/text.h"

namespace spillway::cli {
namespace {

InputError missing_value(const Option& option) {
  return {"", std::string{option.name}, "has no value", fmt::format("write {} {}", option.name, option.placeholder)};
}

}  // namespace

Arguments parse_arguments(const Command& command, std::span<const std::string> words) {
  const std::string see_help = fmt::format("see `spillway {} --help`", command.name);
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  const auto options = all_options(command);
  for (const auto& option : options) {
    const std::string names = fmt::format("{},{}", option.name, option.short_name);
    if (option.kind == OptionKind::flag) {
      app.add_flag(names)->disable_flag_override();
    } else {
      app.add_option(names)->expected(1)->allow_extra_args(false)->take_all();
    }
  }
  try {
    app.parse(std::vector<std::string>{words.rbegin(), words.rend()});
  } catch (const CLI::ParseError& error) {
    for (const auto& option : options) {
      const bool is_last = words.back() == option.name || words.back() == option.short_name;
      if (is_last && option.kind != OptionKind::flag) throw missing_value(option);
    }
    throw InputError{error.what(), see_help};
  }

  Arguments arguments;
  bool flags_ended = false;
  for (const auto& word : app.remaining()) {
    if (word == "--" && !std::exchange(flags_ended, true)) continue;
    arguments.inputs.push_back(word);
    if (flags_ended || word.size() < 2 || !word.starts_with('-')) continue;
    const std::string flag = word.substr(0, word.find('='));
    const auto nearest = nearest_word(flag, report::mapped(options, [](const Option& option) { return option.name; }));
    throw InputError{"", flag, fmt::format("`spillway {}` has no such flag", command.name),
                     nearest ? fmt::format("did you mean {}?", *nearest) : see_help};
  }
  for (const auto& option : options) {
    for (const std::string& text : app.get_option(std::string{option.name})->results()) {
      // CLI11 takes the next word as a value, whatever it is.
      const bool is_flag = text.starts_with("--") && text.find(' ') == std::string::npos && option.name != "--submit";
      if (is_flag || text.empty()) throw missing_value(option);
      arguments.flags.emplace_back(option.name, text);
    }
  }
  return arguments;
}

}  // namespace spillway::cli
