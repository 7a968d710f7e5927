#include "tools/scenario/settings/shell_words.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "model/config/input_error.h"
#include "model/config/spelling.h"

namespace spillway::scenario {
namespace {

/// Stands in a word's text where an expansion divides it into several.
constexpr char kWordBreak = '\x1f';

/// The length of the variable's name with which `text` starts.
std::size_t variable_name_length(std::string_view text) {
  if (text.empty() || std::isdigit(static_cast<unsigned char>(text.front())) != 0) return 0;
  const auto* end = std::ranges::find_if(text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
  return static_cast<std::size_t>(end - text.begin());
}

/// What a script's variables hold at one point of its text.
class ShellVariables {
 public:
  /// Follows one word of the script, to know what it assigns and whether it is sure to run.
  void follow(const ShellWord& word) {
    const std::string& text = word.text;
    if (word.starts_line) conditional_line_ = false;
    if (starts_command_ || word.starts_line) {
      if (text == "if" || text == "case" || text == "for" || text == "while") ++open_blocks_;
      if (text == "fi" || text == "esac" || text == "done") open_blocks_ = std::max(0, open_blocks_ - 1);
      if (text == "[" || text == "[[" || text == "test") conditional_line_ = true;
    }
    starts_command_ = word.ends_command || text == "then" || text == "else" || text == "do";
    if (word.assigns) assign(word);
  }

  /// The value of what stands after a $ or between its braces: NAME, NAME[@] or NAME:-default. Absent if it is not
  /// known. Throws InputError once a script has expanded to more than 1 MiB.
  std::optional<ShellWord> value_of(std::string_view reference, bool quoted) {
    const std::size_t length = std::max(variable_name_length(reference),
                                        std::min(reference.find_first_not_of("0123456789"), reference.size()));
    const std::string_view form = reference.substr(length);
    const bool has_default = form.starts_with(":-") || form.starts_with(":=");
    if (!form.empty() && form != "[@]" && form != "[*]" && !has_default) return std::nullopt;

    std::optional<ShellWord> value;
    if (const auto found = values_.find(reference.substr(0, length)); found != values_.end()) {
      value = found->second;
    } else if (has_default && form.find_first_of("$`") == std::string_view::npos) {
      value = {.text = std::string{form.substr(2)}, .defaulted = true};
      std::erase_if(value->text, [](char c) { return c == '"' || c == '\''; });
    }
    if (!value) return std::nullopt;
    constexpr std::size_t kMostExpanded = std::size_t{1} << 20U;
    expanded_ += value->text.size();
    if (expanded_ > kMostExpanded) {
      throw InputError{"", "", "its variables expand to more than the limit of 1 MiB", "paste only the command"};
    }
    if (!quoted) std::ranges::replace_if(value->text, [](unsigned char c) { return std::isspace(c) != 0; }, kWordBreak);
    return value;
  }

 private:
  void assign(const ShellWord& word) {
    const std::string name = word.text.substr(0, variable_name_length(word.text));
    ShellWord value = word.with_text(word.text.substr(word.text.find('=') + 1));
    const auto old = values_.find(name);
    if (old == values_.end()) {
      values_[name] = std::move(value);
      return;
    }
    std::optional<ShellWord>& held = old->second;
    const bool appends = word.text[name.size()] == '+';
    if (appends && held)
      value = {held->text + value.text, held->unexpanded || value.unexpanded, held->defaulted || value.defaulted};
    const bool may_not_run = open_blocks_ > 0 || conditional_line_;
    const bool known = may_not_run ? held && held->text == value.text : held || !appends;
    held = known ? std::optional{std::move(value)} : std::nullopt;
  }

  std::map<std::string, std::optional<ShellWord>, std::less<>> values_;  ///< absent: it depends on a condition
  int open_blocks_ = 0;
  bool starts_command_ = true;
  bool conditional_line_ = false;
  std::size_t expanded_ = 0;
};

using Marks = std::initializer_list<std::string_view>;

class ShellSplitter {
 public:
  explicit ShellSplitter(std::string_view text) : text_{text}, rest_{text} {}

  std::vector<ShellWord> split() {
    std::vector<ShellWord> words;
    for (skip_gaps(); !rest_.empty(); skip_gaps()) {
      const bool starts_line = std::exchange(at_line_start_, false);
      ShellWord word = take({";", "&", "|", ">"}) ? ShellWord{.ends_command = true} : read_word_or_array();
      word.starts_line = starts_line;
      variables_.follow(word);
      add_parts(std::move(word), words);
    }
    return words;
  }

 private:
  static void add_parts(ShellWord word, std::vector<ShellWord>& words) {
    if (word.assigns || word.text.find(kWordBreak) == std::string::npos) return words.push_back(std::move(word));
    bool starts_line = word.starts_line;
    for (std::string_view rest = word.text; !rest.empty();) {
      const std::string_view part = take_until(rest, {&kWordBreak, 1});
      if (part.empty()) continue;
      words.push_back(word.with_text(std::string{part}));
      words.back().starts_line = std::exchange(starts_line, false);
    }
  }

  /// Whether NAME= or NAME+= comes next.
  [[nodiscard]] bool at_assignment() const {
    const std::size_t length = variable_name_length(rest_);
    return length > 0 && (rest_.substr(length).starts_with('=') || rest_.substr(length).starts_with("+="));
  }

  ShellWord read_word_or_array() {
    if (!at_assignment()) return read_word(false);
    const std::size_t value = rest_.find('=') + 1;
    if (!rest_.substr(value).starts_with('(')) return read_word(true);
    ShellWord array{.text = std::string{rest_.substr(0, value)}, .assigns = true};
    rest_.remove_prefix(value + 1);
    for (skip_gaps(); !rest_.empty() && !take({")", ";", "&", "|", ">"}); skip_gaps()) {
      const ShellWord element = read_word(false, ";&|>)");
      array.text += kWordBreak + element.text;
      array.unexpanded = array.unexpanded || element.unexpanded;
      array.defaulted = array.defaulted || element.defaulted;
    }
    return array;
  }

  bool take(Marks marks) {
    const auto* found = std::find_if(marks.begin(), marks.end(), [&](auto mark) { return rest_.starts_with(mark); });
    if (found != marks.end()) rest_.remove_prefix(found->size());
    return found != marks.end();
  }

  char take_byte() {
    const char byte = rest_.front();
    rest_.remove_prefix(1);
    return byte;
  }

  /// The text after the next byte and the blanks that follow it.
  [[nodiscard]] std::string_view after_mark() const {
    return rest_.substr(std::min(rest_.find_first_not_of(" \t", 1), rest_.size()));
  }

  /// A backslash, cmd's caret or PowerShell's backtick that ends a line, or did until the lines were run together.
  bool take_continuation() {
    if (!rest_.starts_with('\\') && !rest_.starts_with('^') && !rest_.starts_with('`')) return false;
    const std::string_view after = after_mark();
    const bool flattened = after.starts_with("--") && after.size() + 1 < rest_.size();
    if (!after.empty() && !after.starts_with('\n') && !after.starts_with('\r') && !flattened) return false;
    rest_.remove_prefix(1);
    continued_ = !flattened;
    return true;
  }

  bool take_blank() {
    // A terminal shows "> " before each continued line.
    if (take({"\n> ", "\n"})) {
      at_line_start_ = !std::exchange(continued_, false);
      return true;
    }
    return take({" ", "\t", "\r", "\u00A0", "\u202F", "\u200B", "\uFEFF"}) || take_continuation();
  }

  void skip_gaps() {
    while (take_blank() || take({"\\ "}) || rest_.starts_with('#')) {
      if (rest_.starts_with('#')) rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
    }
  }

  /// Copies up to and including `close`, over nested pairs, or to the end of the text.
  void copy_group(char open, char close, ShellWord& word) {
    for (int depth = 0; !rest_.empty();) {
      const char byte = take_byte();
      word.text += byte == ' ' || byte == '\n' ? '_' : byte;  // it stays one word, also in a variable
      if (byte == close && depth == 1) return;
      depth += byte == open ? 1 : byte == close ? -1 : 0;
    }
  }

  bool take_variable(ShellWord& word, bool quoted) {
    if (!rest_.starts_with('$')) return false;
    const bool braced = rest_.starts_with("${");
    const std::size_t end = braced ? rest_.find_first_of("}\n") : 1 + variable_name_length(rest_.substr(1));
    if (end == std::string_view::npos) return false;
    const std::size_t start = braced ? 2 : 1;
    const std::optional<ShellWord> value =
        variables_.value_of(rest_.substr(start, end - start), quoted || word.assigns);
    if (!value) return false;
    rest_.remove_prefix(end + (braced ? 1 : 0));
    // An empty value that is not quoted leaves no word behind.
    word.text += value->text.empty() && word.text.empty() && !quoted ? std::string{kWordBreak} : value->text;
    word.unexpanded = word.unexpanded || value->unexpanded;
    word.defaulted = word.defaulted || value->defaulted;
    return true;
  }

  bool take_expansion(ShellWord& word, bool quoted) {
    if (take_variable(word, quoted)) return true;
    if (rest_.starts_with('$')) {
      word.text += take_byte();
      if (rest_.starts_with('(')) copy_group('(', ')', word);
      if (rest_.starts_with('{')) copy_group('{', '}', word);
    } else if (rest_.starts_with("{{")) {
      copy_group('{', '}', word);
    } else if (rest_.starts_with('`')) {
      copy_group('`', '`', word);
    } else {
      return false;
    }
    word.unexpanded = true;
    return true;
  }

  void read_quoted(Marks closers, bool literal, ShellWord& word) {
    const std::string_view before = text_.substr(0, text_.size() - rest_.size());
    while (!take(closers)) {
      if (rest_.empty()) {
        const auto line = std::count(before.begin(), before.end(), '\n') + 1;
        throw InputError{"", "", fmt::format("a quote on line {} is not closed", line), "paste the whole command"};
      }
      if (!literal) {
        if (take({"\\\r\n", "\\\n"}) || take_expansion(word, true)) continue;
        if (rest_.size() > 1 && rest_[0] == '\\' && rest_.substr(1, 1).find_first_of("\"\\$`") == 0) take_byte();
      }
      word.text += take_byte();
    }
  }

  bool take_quoted(ShellWord& word) {
    // Inside a word, a curly single quote is an apostrophe.
    const bool may_open = word.text.empty() || word.text.ends_with('=');
    if (take({"\""})) {
      read_quoted({"\""}, false, word);
    } else if (take({"'"})) {
      read_quoted({"'"}, true, word);
    } else if (take({"\u201C", "\u201D", "\u201E"})) {
      read_quoted({"\u201D", "\u201C", "\u2033", "\""}, false, word);
    } else if (may_open && take({"\u2018", "\u2019"})) {
      read_quoted({"\u2019", "\u2018", "'"}, true, word);
    } else {
      return false;
    }
    return true;
  }

  ShellWord read_word(bool assigns, std::string_view enders = ";&|>") {
    ShellWord word{.assigns = assigns};
    // Word processors turn two hyphens, or the first or second of them, into a dash.
    if (take({"\u2013", "\u2014", "-\u2013", "-\u2014"})) {
      take({"-", "\u2013", "\u2014"});
      word.text = "--";
    }
    while (!rest_.empty() && enders.find(rest_.front()) == std::string_view::npos) {
      const bool joins_lines = rest_.starts_with("\\\n") || rest_.starts_with("\\\r\n");
      if (joins_lines && !after_line_end().starts_with("--")) {
        rest_ = after_line_end();
      } else if (take_blank()) {
        break;
      } else if (take({"\u2010", "\u2011", "\u2013", "\u2212"})) {
        word.text += '-';
      } else if (!take_quoted(word) && !take_expansion(word, false)) {
        take({"\\"});
        word.text += take_byte();
      }
    }
    return word;
  }

  [[nodiscard]] std::string_view after_line_end() const { return rest_.substr(rest_.find('\n') + 1); }

  std::string_view text_;
  std::string_view rest_;
  ShellVariables variables_;
  bool at_line_start_ = true;
  bool continued_ = false;  ///< the coming line end is escaped
};

}  // namespace

std::vector<ShellWord> split_shell_words(std::string_view text) { return ShellSplitter{text}.split(); }

}  // namespace spillway::scenario
