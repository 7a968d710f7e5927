#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <utility>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "tools/scenario/settings/readers.h"

namespace spillway::scenario {
namespace {

/// Stands in a word's text where an expansion divides it into several.
constexpr char kWordBreak = '\x1f';
constexpr std::size_t kMostExpanded = std::size_t{1} << 20U;

/// What terminals and word processors make of a command, and what was typed.
constexpr auto kPasteRepairs = std::to_array<std::pair<const char*, const char*>>({
    {R"((\r\n?|\n)(> )?)", "\n"},  // a terminal shows "> " before each continued line
    {R"([\x{A0}\x{202F}\x{200B}\x{FEFF}])", " "},
    {R"((\s)-?[\x{2013}\x{2014}][-\x{2013}\x{2014}]?)", R"(\1--)"},
    {R"([\x{2010}\x{2011}\x{2013}\x{2212}])", "-"},
});

class ShellSplitter {
 public:
  explicit ShellSplitter(std::string_view text) : text_{text}, rest_{text} {}

  std::vector<ShellWord> split() {
    std::vector<ShellWord> words;
    for (bool starts_line = skip_gaps(); !rest_.empty(); starts_line = skip_gaps()) {
      ShellWord word = take("[;&|>]") ? ShellWord{.ends_command = true} : read_word_or_array();
      word.starts_line = starts_line;
      follow_conditions(word);
      if (word.assigns) assign(word);
      if (word.assigns || word.text.find(kWordBreak) == std::string::npos) {
        words.push_back(std::move(word));
        continue;
      }
      for (std::string_view rest = word.text; !rest.empty();) {
        const std::string part{take_until(rest, {&kWordBreak, 1})};
        if (!part.empty()) words.push_back({part, word.defaulted, false, std::exchange(starts_line, false)});
      }
    }
    return words;
  }

 private:
  const RE2& compiled(const char* text) { return patterns_.try_emplace(text, text, RE2::Latin1).first->second; }
  bool comes(const char* pattern) { return compiled(pattern).Match(rest_, 0, rest_.size(), RE2::ANCHOR_START, {}, 0); }

  /// Passes what `pattern` matches, if that comes next.
  bool take(const char* pattern, auto*... groups) { return RE2::Consume(&rest_, compiled(pattern), groups...); }

  /// The same, and adds the pattern's group to `word`.
  bool copy(const char* pattern, ShellWord& word) {
    std::string part;
    const bool found = take(pattern, &part);
    word.text += part;
    return found;
  }

  /// Passes blanks, comments and continuation marks: a backslash, cmd's caret or PowerShell's backtick. True if a line
  /// ends among them.
  bool skip_gaps() {
    ShellWord line_ends;
    while (copy(R"((\n)|[ \t]+|#.*|[\\^`](?:[ \t]*\n|[ \t]+|$))", line_ends)) continue;
    return !line_ends.text.empty();
  }

  /// Keeps track of whether the next assignment is sure to run.
  void follow_conditions(const ShellWord& word) {
    const std::string& text = word.text;
    if (word.starts_line) conditional_line_ = false;
    if (starts_command_ || word.starts_line) {
      if (text == "if" || text == "case" || text == "for" || text == "while") ++open_blocks_;
      if (text == "fi" || text == "esac" || text == "done") open_blocks_ = std::max(0, open_blocks_ - 1);
      if (text == "[" || text == "[[" || text == "test") conditional_line_ = true;
    }
    starts_command_ = word.ends_command || text == "then" || text == "else" || text == "do";
  }

  void assign(const ShellWord& word) {
    const std::string name = word.text.substr(0, word.text.find_first_of("+="));
    ShellWord value = word.value();
    const auto [entry, fresh] = variables_.try_emplace(name, value);
    if (fresh) return;
    std::optional<ShellWord>& held = entry->second;
    const bool appends = word.text[name.size()] == '+';
    if (appends && held) value = {held->text + value.text, held->defaulted || value.defaulted};
    const bool known = open_blocks_ > 0 || conditional_line_ ? held && held->text == value.text : held || !appends;
    held = known ? std::optional{std::move(value)} : std::nullopt;
  }

  /// Expands a variable whose value the script gives, or its ${NAME:-default}.
  bool take_variable(ShellWord& word, bool quoted) {
    static const RE2 kVariable{R"(\$(?:([A-Za-z_]\w*)|\{(\w+)(?:\[[@*]\]|(:[-=][^}\n]*))?\}))", RE2::Latin1};
    re2::StringPiece after = rest_;
    std::string bare;
    std::string braced;
    std::string fallback;
    if (!RE2::Consume(&after, kVariable, &bare, &braced, &fallback)) return false;
    std::erase_if(fallback, [](char c) { return c == '"' || c == '\''; });
    std::optional<ShellWord> value;
    if (!fallback.empty() && fallback.find_first_of("$`") == std::string::npos) value = {fallback.substr(2), true};
    if (variables_.contains(bare + braced)) value = variables_.at(bare + braced);
    if (!value) return false;
    rest_ = after;
    expanded_ += value->text.size();
    if (expanded_ > kMostExpanded)
      throw InputError{"its variables expand to more than the limit of 1 MiB", "paste only the command"};
    if (!quoted) std::ranges::replace_if(value->text, [](unsigned char c) { return std::isspace(c) != 0; }, kWordBreak);
    word.text += value->text;
    word.defaulted = word.defaulted || value->defaulted;
    if (word.text.empty() && !quoted) word.text = kWordBreak;  // so that it leaves no word behind
    return true;
  }

  /// What cannot be expanded is copied whole, over nested brackets. It stays one word, also in a variable.
  bool take_expansion(ShellWord& word, bool quoted) {
    if (take_variable(word, quoted || word.assigns)) return true;
    if (!comes(R"(\$[({]|\{\{|`)")) return false;
    copy(R"((\$))", word);
    const char open = rest_[0];
    const char close = open == '(' ? ')' : open == '{' ? '}' : open;
    for (int depth = 0; copy("(?s)(.)", word);) {
      char& last = word.text.back();
      if (last == close && depth == 1) break;
      depth += last == open ? 1 : last == close ? -1 : 0;
      if (last == ' ' || last == '\n') last = '_';
    }
    return true;
  }

  void read_quoted(ShellWord& word) {
    const std::string_view before = text_.substr(0, text_.size() - rest_.size());
    if (copy("'([^']*)'", word) || copy("(?s)(?:‘|’)(.*?)(?:'|‘|’)", word)) return;
    if (const char* close = take("\"") ? "\"" : take("“|”|„") ? "\"|“|”|″" : nullptr) {
      while (!comes(close) &&
             (copy(R"(\\(?:\n|(["\\$`])))", word) || take_expansion(word, true) || copy("(?s)(.)", word)))
        continue;
      if (take(close)) return;
    }
    throw InputError{fmt::format("a quote on line {} is not closed", std::ranges::count(before, '\n')),
                     "paste the whole command"};
  }

  ShellWord read_word(ShellWord word, const char* ender) {
    while (!rest_.empty()) {
      if (!comes(R"(\\\n--)") && take(R"(\\\n)")) continue;
      // A continuation mark may be left in lines that were run together.
      if (comes(ender) || comes(R"([ \t\n]|[\\^`](?:[ \t]+--|[ \t]*(?:\n|$)))")) break;
      // A curly quote opens only a word or a value. Inside one, it is an apostrophe.
      if (comes(word.text.empty() || word.text.ends_with('=') ? "['\"]|‘|’|“|”|„" : "['\"]")) {
        read_quoted(word);
      } else if (!take_expansion(word, false)) {
        copy(R"((?s)\\?(.))", word);
      }
    }
    return word;
  }

  ShellWord read_word_or_array() {
    ShellWord word;
    if (!copy(R"(([A-Za-z_]\w*\+?=)\()", word)) return read_word({.assigns = comes(R"([A-Za-z_]\w*\+?=)")}, "[;&|>]");
    for (skip_gaps(); !rest_.empty() && !take("[;&|>)]"); skip_gaps()) {
      word.text += kWordBreak;
      word = read_word(std::move(word), "[;&|>)]");
    }
    return {.text = word.text, .defaulted = word.defaulted, .assigns = true};
  }

  std::string_view text_;
  re2::StringPiece rest_;
  std::map<std::string_view, RE2> patterns_;
  std::map<std::string, std::optional<ShellWord>> variables_;  ///< absent: the value depends on a condition
  std::size_t expanded_ = 0;
  int open_blocks_ = 0;
  bool starts_command_ = true;
  bool conditional_line_ = false;
};

}  // namespace

bool ShellWord::unexpanded() const {
  static const RE2 kVariable{R"(\B\$|\$[({]|`|\{\{)"};  // but not the $ of a nested class, as in Outer$Inner
  return RE2::PartialMatch(text, kVariable);
}

std::vector<ShellWord> split_shell_words(std::string_view text) {
  std::string typed = "\n" + std::string{text};  // every line then follows a line break
  for (const auto& [pasted, original] : kPasteRepairs) RE2::GlobalReplace(&typed, pasted, original);
  return ShellSplitter{typed}.split();
}

}  // namespace spillway::scenario
