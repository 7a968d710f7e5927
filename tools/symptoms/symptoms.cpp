#include "tools/symptoms/symptoms.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <re2/set.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "model/config/input_error.h"
#include "model/config/platform.h"
#include "model/config/spelling.h"
#include "tools/symptoms/signatures.h"

// Patterns match bytes, since a pasted message need not be UTF-8.
namespace spillway::symptoms {
namespace {

/// One exception of a chain, or a stretch of a log between two stack traces. Its two parts are kept apart, so that a
/// name in a frame or an option is never read as a statement.
struct Passage {
  std::string statement;  ///< its words, on one line and without the options of a command line
  std::string frames;     ///< Java's methods and Python's files and functions, one on each line
};

/// In the order of the text, so a cause follows what it caused. Lines may be wrapped, run together or escaped.
std::vector<Passage> passages_of(std::string text) {
  static const RE2 kOptions{R"(\B-(?:XX:|D)\S+)", RE2::Latin1};
  static const RE2 kBlanks{R"((?:\s|\xC2\xA0)+)", RE2::Latin1};
  static const RE2 kEscapes{R"(\\+[nrt])", RE2::Latin1};
  static const RE2 kFrame{
      R"re((?i)(?s)(.*?)(?:\bat ((?:[\w$.@-]*/)*[\w$]+\.[\w$.<>/]+)\([^()\n]*\)(?: ~?\[[^\]\n]*\])?)re"
      R"re(|File \\?"([^"\n]*", line \d+, in \S+)(?:\s*?\n {4}[^\n]*)*|\.\.\. \d+ (?:more|elided)))re",
      RE2::Latin1};
  RE2::GlobalReplace(&text, kEscapes, "\n");
  std::vector<Passage> passages(1);
  re2::StringPiece rest{text};
  std::string words;
  std::string java_frame;
  std::string python_frame;
  bool after_java_frame = false;
  const auto add_words = [&](std::string more) {
    RE2::GlobalReplace(&more, kOptions, " ");
    RE2::GlobalReplace(&more, kBlanks, " ");
    if (trim(more).empty()) return;
    // Java prints an exception's frames after it, and Python before it.
    if (after_java_frame) passages.emplace_back();
    passages.back().statement.append(" ").append(trim(more));
  };
  while (RE2::Consume(&rest, kFrame, &words, &java_frame, &python_frame)) {
    add_words(words);
    passages.back().frames += java_frame + python_frame + "\n";
    after_java_frame = python_frame.empty();
  }
  add_words(std::string{rest});
  return passages;
}

std::optional<int> first_number(const std::string& text, const RE2& pattern) {
  int number = 0;
  return RE2::PartialMatch(text, pattern, &number) ? std::optional{number} : std::nullopt;
}

std::vector<int> exit_codes_in(const std::string& text) {
  static const RE2 kBare{R"(^\s*(-?\d{1,4})\s*$)", RE2::Latin1};
  static const RE2 kNamed{
      R"((?i)(?:\bexit(?:ed)?[ _]?(?:status|code|value)?(?: is)?|with code|return code)[ :=("]*(-?\d{1,4})\b)",
      RE2::Latin1};
  std::vector<int> codes{first_number(text, kBare).value_or(0)};
  re2::StringPiece rest{text};
  for (int code = 0; RE2::FindAndConsume(&rest, kNamed, &code);) codes.push_back(code);
  std::erase(codes, 0);
  return codes;
}

std::string pattern_of_phrase(std::string_view phrase) {
  const auto edge = [](unsigned char c) { return std::isalnum(c) != 0 ? R"((?:\b|_))" : ""; };
  std::string pattern = RE2::QuoteMeta(std::string{phrase});
  RE2::GlobalReplace(&pattern, R"(\\\.\\\.\\\.)", ".*?");
  return edge(static_cast<unsigned char>(phrase.front())) + pattern + edge(static_cast<unsigned char>(phrase.back()));
}

struct Match {
  const Signature* signature = nullptr;
  std::string evidence;
  const Passage* passage = nullptr;  ///< null for an exit code

  /// A stated reason outranks an exit code. Otherwise what says more about memory comes first.
  [[nodiscard]] std::pair<int, Clue> rank() const {
    const Clue clue = signature->clue;
    if (passage != nullptr && (clue == Clue::certain || clue == Clue::limit)) return {3, Clue::certain};
    if (passage != nullptr && (clue == Clue::unrelated || signature->code == "evicted")) return {2, clue};
    return {clue == Clue::unknown && passage == nullptr ? 1 : static_cast<int>(clue > Clue::unknown), clue};
  }
};

/// The best of the signatures that the message holds. Among equals the table's order decides.
std::optional<Match> best_match(const std::vector<Passage>& passages, const std::vector<int>& exit_codes) {
  static const RE2::Set kPhrases = [] {
    RE2::Options options{RE2::Latin1};
    options.set_case_sensitive(false);
    options.set_max_mem(std::int64_t{64} << 20U);
    RE2::Set set{options, RE2::UNANCHORED};
    for (const Signature& signature : signatures()) {
      for (const std::string_view phrase : signature.phrases) set.Add(pattern_of_phrase(phrase), nullptr);
    }
    set.Compile();
    return set;
  }();
  // The last passage with a phrase is the deepest cause, whose frames show where it happened.
  std::map<int, const Passage*> last_with;
  for (const Passage& passage : passages) {
    std::vector<int> found;
    kPhrases.Match(passage.statement, &found);
    for (const int phrase : found) last_with[phrase] = &passage;
  }
  std::optional<Match> best;
  const auto consider = [&](Match match) {
    if (!best || match.rank() > best->rank()) best = std::move(match);
  };
  int index = 0;
  for (const Signature& signature : signatures()) {
    for (const std::string_view phrase : signature.phrases) {
      if (const Passage* passage = last_with[index++]) consider({&signature, fmt::format("\"{}\"", phrase), passage});
    }
    const auto code = std::ranges::find_first_of(exit_codes, signature.exit_codes);
    if (code != exit_codes.end()) consider({&signature, fmt::format("exit code {}", *code)});
  }
  return best;
}

std::optional<Bytes> size_in(const std::string& text) {
  const auto size = unless_refused([&] { return parse_size(text, ""); });
  return size > 0_B && size < kLargestFigure ? size : std::nullopt;
}

Figures figures_in(const std::string& statements, const Signature& signature) {
  std::map<std::string, std::string> stated;
  for (const std::string_view written : signature.figures) {
    std::string text = fmt::format("(?i){}", written);
    RE2::GlobalReplace(&text, "SIZE", R"(\\d+(?:\\.\\d+)?(?: ?(?:[KMGT]i?B?|B)\\b)?)");
    const RE2 pattern{text, RE2::Latin1};
    std::array<re2::StringPiece, 4> groups;
    if (!pattern.Match(statements, 0, statements.size(), RE2::UNANCHORED, groups.data(), groups.size())) continue;
    for (const auto& [name, index] : pattern.NamedCapturingGroups())
      stated[name] = std::string{groups.at(static_cast<std::size_t>(index))};
  }
  return {size_in(stated["used"]), size_in(stated["limit"]), size_in(stated["wanted"]), whole_number(stated["tasks"])};
}

/// The first hint that fits the frames and that `wanted` accepts.
const FrameHint* hint_in(const std::string& frames, const auto& wanted) {
  for (const FrameHint& hint : frame_hints()) {
    if (wanted(hint) && RE2::PartialMatch(frames, hint.pattern)) return &hint;
  }
  return nullptr;
}

/// A task's failure is reported by the driver, so any sign of an executor outranks those of the driver.
Process process_in(const Passage& passage) {
  static const RE2 kExecutor{
      "(?i)Lost task|Lost executor|ExecutorLostFailure|Executor task launch|Exception in task|"
      R"(executor with id|PythonException|thrown from the Python worker|-exec-\d)",
      RE2::Latin1};
  static const RE2 kDriver{
      R"((?i)thread "?(main|Driver|dag-scheduler|broadcast-?exchange|task-result-getter|map-output))"
      R"(|error occurred while calling|(^|[ -])driver( |$)|User class threw)",
      RE2::Latin1};
  static const RE2 kAboutTheDriver{"(?i)Driver stacktrace|driver logs?|to (the )?driver", RE2::Latin1};
  const auto of = [](Process process) { return [=](const FrameHint& hint) { return hint.process == process; }; };
  if (RE2::PartialMatch(passage.statement, kExecutor) || hint_in(passage.frames, of(Process::executor)) != nullptr) {
    return Process::executor;
  }
  std::string statement = passage.statement;
  RE2::GlobalReplace(&statement, kAboutTheDriver, "");
  const bool driver = RE2::PartialMatch(statement, kDriver) || hint_in(passage.frames, of(Process::driver)) != nullptr;
  return driver ? Process::driver : Process::unknown;
}

Process process_of(const Passage& whole, const Match& match, const Cluster& cluster) {
  static const RE2 kMaster{"(?i)AM Container|Required AM memory", RE2::Latin1};
  static const RE2 kContainer{R"((?i)container_(?:e\d+_)?\d+_\d+_\d+_0*(\d{1,9}))", RE2::Latin1};
  const std::optional<int> container = first_number(whole.statement, kContainer);
  const Process own = match.passage != nullptr ? process_in(*match.passage) : Process::unknown;
  const Process anywhere = process_in(whole);
  const bool first_container = container ? container == 1 : RE2::PartialMatch(whole.statement, kMaster);
  // The first container's diagnostics end with its log, which may tell of an executor.
  if (first_container && own != Process::executor && (match.passage != nullptr || anywhere != Process::executor)) {
    return cluster.deploy_mode == DeployMode::cluster ? Process::driver : Process::application_master;
  }
  if (own != Process::unknown) return own;
  return anywhere == Process::unknown && container ? Process::executor : anywhere;
}

/// A driver dies of the same messages as an executor. In local mode its JVM is the executor too.
void settle_kinds(Symptom& symptom, const Cluster& cluster) {
  using enum FailureKind;
  std::vector<FailureKind>& kinds = symptom.kinds;
  if (kinds.empty()) return;
  if (symptom.code == "sigkill" && rules_in_force(cluster).kills_full_jvm) {
    kinds = {heap_oom, container_killed};
    symptom.meaning =
        "The process got SIGKILL. This platform has the JVM send it when the heap runs out, and the kernel "
        "sends it when the node's memory does.";
    symptom.advice =
        "Search the container's stdout for OutOfMemoryError. If it is not there, raise the overhead instead.";
  }
  if (symptom.process == Process::executor) {
    if (kinds.size() > 1) std::erase(kinds, driver_oom);
  } else if (symptom.process != Process::unknown) {
    const FailureKind first = kinds.front();
    symptom.outside_heap = first == container_killed || first == python_oom;
    if (symptom.outside_heap || first == heap_oom) kinds = {driver_oom};
    if (symptom.outside_heap)
      symptom.advice = "Outside its heap the driver holds Python's memory, such as a pandas frame, and native buffers.";
  }
}

/// Names the last exception that is no wrapper, or else the exit code.
std::optional<Symptom> unmatched_symptom(const std::string& statements, const std::vector<int>& exit_codes,
                                         std::optional<int> stage) {
  static const RE2 kClass{R"(\b([A-Z][A-Za-z0-9]{0,60}(?:Exception|Error))\b)", RE2::Latin1};
  static const RE2 kWrapper{
      "(Spark|Python|Execution|InvocationTarget|StreamingQuery|SparkFatal)Exception|Py4JJavaError"};
  // Only a mistake in the job, its data or its permissions explains these.
  static const RE2 kMistakes{
      "(Spark)?(NullPointer|Arithmetic|ClassCast|ClassNotFound|NumberFormat|Analysis|Parse|NotSerializable|Access"
      "(Control|Denied))Exception|(NoSuchMethod|Key|Type|Name|Attribute|ZeroDivision|ModuleNotFound|Syntax)Error"};
  std::string root;
  re2::StringPiece rest{statements};
  for (std::string name; RE2::FindAndConsume(&rest, kClass, &name);) {
    if (root.empty() || !RE2::FullMatch(name, kWrapper)) root = name;
  }
  if (RE2::FullMatch(root, kMistakes))
    return Symptom{
        "other_error", Clue::unrelated, {}, "This error comes from the job's code, data or permissions.", root, stage};
  Symptom symptom{
      "other_error", Clue::unknown, {}, "Spillway does not know this error, and cannot tell whether memory caused it.",
      root,          stage};
  symptom.advice = "Paste the first error of the driver's log, with its \"Caused by\" lines.";
  if (!root.empty()) return symptom;
  if (exit_codes.empty()) return std::nullopt;
  symptom.code = "other_exit";
  symptom.meaning = "This exit code says that the process failed, and not why. Memory may be the cause.";
  symptom.evidence = fmt::format("exit code {}", exit_codes.front());
  return symptom;
}

}  // namespace

std::optional<Symptom> symptom_of(std::string_view text, const Cluster& cluster) {
  static const RE2 kStage{R"((?i)(?:in stage|ResultStage|ShuffleMapStage) (\d{1,9}))", RE2::Latin1};
  static const RE2 kFailedStage{R"((?i)(?:Exception in|Lost) task \S+ in stage (\d{1,9}))", RE2::Latin1};
  const std::vector<Passage> passages = passages_of(std::string{text});
  Passage whole;
  for (const Passage& passage : passages)
    whole = {std::move(whole.statement) + passage.statement, std::move(whole.frames) + passage.frames};
  // A whole log also names the stages that went well.
  const auto stage =
      first_number(whole.statement, RE2::PartialMatch(whole.statement, kFailedStage) ? kFailedStage : kStage);
  const std::vector<int> exit_codes = exit_codes_in(whole.statement);
  const std::optional<Match> match = best_match(passages, exit_codes);
  if (!match) return unmatched_symptom(whole.statement, exit_codes, stage);
  const Signature& signature = *match->signature;
  Symptom symptom{signature.code, signature.clue, signature.kinds, signature.meaning, match->evidence, stage};
  symptom.advice = signature.advice;
  symptom.process = process_of(whole, *match, cluster);
  symptom.figures = figures_in(whole.statement, signature);
  settle_kinds(symptom, cluster);
  if (match->passage != nullptr && !symptom.kinds.empty() && symptom.kinds.front() != FailureKind::disk_full) {
    const FrameHint* hint = hint_in(match->passage->frames, [&](const FrameHint& each) {
      return !each.activity.empty() && (each.process == Process::unknown || each.process == symptom.process);
    });
    if (hint != nullptr) symptom.activity = hint->activity;
  }
  return symptom;
}

}  // namespace spillway::symptoms
