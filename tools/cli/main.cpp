#include <fmt/format.h>

#include <algorithm>

#include "model/config/spelling.h"
#include "tools/cli/invocation.h"

namespace spillway::cli {
namespace {

const Command& find_command(const std::string& name) {
  std::vector<std::string_view> names;
  for (const auto& command : kCommands) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  const auto nearest = nearest_word(name, names);
  const std::string shown = without_credentials(name);
  throw InputError{"", "", quote(shown.substr(0, shown.find('='))) + " is not a command",
                   nearest ? fmt::format("did you mean {}?", *nearest)
                           : fmt::format("begin with one of {}", fmt::join(names, ", "))};
}

ExitCode dispatch(std::span<const std::string> words) {
  const auto show = [](const report::Document& help) { print(report::to_text(help, output_style())); };
  if (words.empty()) throw InputError{"no command was given", "try `spillway run EVENT_LOG`, or see `spillway --help`"};
  if (words[0] == "--version") {
    print(fmt::format("spillway {}\n", version()));
  } else if (words[0] == "--generate") {
    print(generate(words.size() > 1 ? words[1] : ""));
  } else if (words[0] == "--complete" && words.size() > 1) {
    print(complete(words.subspan(1)));
  } else if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    show(words.size() > 1 ? command_help(find_command(words[1])) : program_help());
  } else {
    const Command& command = find_command(words[0]);
    const Arguments arguments = parse_arguments(command, words.subspan(1));
    if (std::ranges::count(arguments.flags, "--help", &Flags::value_type::first) == 0)
      return command.answer(Invocation{command, arguments});
    show(command_help(command));
  }
  return ExitCode::answered;
}

}  // namespace
}  // namespace spillway::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only reporting an error can still throw
int main(int argc, char** argv) {
  using namespace spillway;
  using namespace spillway::cli;
  try {
    const std::vector<std::string> words{argv + std::min(argc, 1), argv + argc};
    return static_cast<int>(library::with_public_errors([&] { return dispatch(words); }));
  } catch (const Error& error) {
    print_error(error.what(), error.fix());
  } catch (const std::bad_alloc&) {
    print_error("this input needs more memory than Spillway can get here", "try --threads 1, or a larger machine");
  } catch (const std::exception& error) {
    print_error(fmt::format("Spillway could not go on: {}", error.what()),
                "if the input is sound, this is a fault in Spillway: please report it with the input");
  }
  return static_cast<int>(ExitCode::bad_input);
}
