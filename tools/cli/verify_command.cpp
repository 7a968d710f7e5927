#include "tools/cli/invocation.h"
#include "tools/library/verify.h"
#include "tools/planning/verify/verify.h"

namespace spillway::cli {
namespace {

ExitCode answer_verify(Invocation& invocation) {
  const Arguments& arguments = invocation.arguments();
  const bool partial = arguments.has("--partial");
  Options options = invocation.fleet_question();
  std::erase_if(options.flags, [](const auto& flag) { return flag.first == "--partial"; });
  std::vector<std::string> files;
  results::Verification found = arguments.has("--merge")
                                    ? planning::join_verification_parts(arguments.inputs)
                                    : library::verify_inputs(arguments.inputs, options, partial, files);
  if (partial) {
    invocation.console().print(planning::write_verification_part(found));
    return ExitCode::answered;
  }
  const Verification answer = library::answer_of(std::move(found), std::move(files));
  invocation.answer(answer);
  return answer.broken_promises > 0 ? ExitCode::violation : ExitCode::answered;
}

}  // namespace

Command verify_command() {
  using enum OptionKind;
  return {.name = "verify",
          .question = "How right is Spillway on these jobs' real runs, and did a plan keep its promises?",
          .inputs = "INPUT...",
          .examples = {"spillway verify logs/ --html verify.html"},
          .options = {{"--plan", input_file, "FILE", "hold the runs against what `spillway plan --json` printed"},
                      {"--partial", flag, "", "print a part of the result, to share whole jobs among machines"},
                      {"--merge", flag, "", "the inputs are such parts: join them"}},
          .run = answer_verify};
}

}  // namespace spillway::cli
