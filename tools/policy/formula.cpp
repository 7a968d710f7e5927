#include "tools/policy/formula.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>
#include <muParser.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <regex>
#include <span>

#include "model/config/known_settings.h"
#include "model/config/setting_reader.h"
#include "model/config/settings_catalog.h"
#include "model/config/spelling.h"
#include "model/config/units.h"

namespace spillway::policy {
namespace {

constexpr std::size_t kLongestFormula = 2000;

/// muParser knows only numbers, so a text is one that no fact reaches: equal texts get the same, and == works.
constexpr double kTextStep = -0x1p100;

/// What the functions of one evaluation share.
struct Scope {
  const Facts& facts;
  bool dry = false;  ///< only the syntax and the names are being checked
  std::vector<std::string> texts;

  double number_for(const std::string& text) {
    const auto position = std::ranges::find(texts, text) - texts.begin();
    if (position == std::ssize(texts)) texts.push_back(text);
    return kTextStep * static_cast<double>(position + 1);
  }

  [[nodiscard]] std::string text_for(double number) const {
    const double position = (number / kTextStep) - 1;
    if (position >= 0 && position < static_cast<double>(texts.size())) return texts[static_cast<std::size_t>(position)];
    throw InputError{"", "", "a number stands where a text should", "put it in single quotes, as in 'etl-*'"};
  }
};

/// setting('key') or setting('key', value if it is not set)
double call_setting(void* data, const double* values, int count) {
  Scope& scope = *static_cast<Scope*>(data);
  const std::span arguments{values, static_cast<std::size_t>(count)};
  const std::string key = scope.text_for(arguments.front());
  const KnownSetting* setting = find_setting(key);
  if (setting == nullptr || count > 2) {
    throw InputError{
        "", "", count > 2 ? "setting() takes two values at most" : quote(key) + " is no setting that bears on memory",
        "write it as in setting('spark.memory.fraction', 0.6)"};
  }
  const auto found = scope.facts.conf.find(setting->key);
  if (found != scope.facts.conf.end()) {
    return is_text(setting->type) ? scope.number_for(found->second) : number_value(*setting, found->second);
  }
  if (count == 2 || scope.dry) return arguments.back();
  throw InputError{"", "", key + " is not set for this job", fmt::format("add a default: setting('{}', VALUE)", key)};
}

double call_matches(void* data, double text, double pattern) {
  const Scope& scope = *static_cast<const Scope*>(data);
  return matches(scope.text_for(text), scope.text_for(pattern)) ? 1 : 0;
}

/// Reads "128 MiB", "4g", "30min" or "10%" as one value, so that x / 128 MiB divides by all of it.
int read_quantity(const char* text, int* position, double* value) {
  const std::size_t digits = std::strspn(text, "0123456789.");
  const std::size_t unit = digits + std::strspn(text + digits, " ");
  if (digits == 0) return 0;
  const std::string_view word{text + unit, std::strspn(text + unit, "abcdefghijklmnopqrstuvwxyz")};
  if (word == "s" || word == "min" || word == "h") {
    *value = parse_duration({text, unit + word.size()}, "");
    *position += static_cast<int>(unit + word.size());
    return 1;
  }
  const std::size_t letters = text[unit] == '%' ? 1 : std::strspn(text + unit, "kKmMgGtTpPiIbB");
  if (letters == 0) return 0;
  *value = text[unit] == '%' ? parse_number({text, digits}, "") / 100 : parse_size({text, unit + letters}, "").real();
  *position += static_cast<int>(unit + letters);
  return 1;
}

void define_language(mu::Parser& parser, Scope& scope) {
  parser.ClearFun();
  parser.ClearConst();
  parser.EnableOptimizer(false);
  parser.AddValIdent(read_quantity);
  parser.DefineConst("true", 1);
  parser.DefineConst("false", 0);
  parser.DefineOprt("and", [](double a, double b) { return a != 0 && b != 0 ? 1.0 : 0.0; }, mu::prLAND);
  parser.DefineOprt("or", [](double a, double b) { return a != 0 || b != 0 ? 1.0 : 0.0; }, mu::prLOR);
  parser.DefineFun("not", +[](double x) { return x == 0 ? 1.0 : 0.0; });
  parser.DefineFun("min", +[](const double* xs, int count) { return *std::min_element(xs, xs + count); });
  parser.DefineFun("max", +[](const double* xs, int count) { return *std::max_element(xs, xs + count); });
  parser.DefineFun("clamp", +[](double x, double low, double high) { return std::min(std::max(x, low), high); });
  parser.DefineFun("ceil", +[](double x) { return std::ceil(x); });
  parser.DefineFun("floor", +[](double x) { return std::floor(x); });
  parser.DefineFun("round", +[](double x) { return std::round(x); });
  parser.DefineFun("sqrt", +[](double x) { return std::sqrt(x); });
  parser.DefineFun("log2", +[](double x) { return std::log2(x); });
  parser.DefineFunUserData("setting", call_setting, &scope, false);
  parser.DefineFunUserData("matches", call_matches, &scope, false);
}

/// A text that is compared with one of these facts must be a value that it can have, or the rule would never apply.
std::string checked_text(std::string_view before, const std::string& text) {
  before = before.substr(0, before.find_last_not_of(" =!") + 1);
  if (before.ends_with("language")) return to_string(parse_language(text, ""));
  if (before.ends_with("manager")) return to_string(parse_manager(text, ""));
  if (before.ends_with("verdict") && std::ranges::count(kVerdictNames, text) == 0) {
    throw InputError{"", "", quote(text) + " is no verdict",
                     fmt::format("write one of {}", fmt::join(kVerdictNames, ", "))};
  }
  return text;
}

/// Comparisons that muParser would take, but not as their author meant.
void refuse_slips(const std::string& expression) {
  struct Slip {
    std::regex pattern;
    std::string problem;
    std::string fix;
  };
  static const std::array slips{
      Slip{std::regex{R"(\bseconds *[<>=!]=? *[0-9.]+ *m\b)"}, "m stands for MiB in a formula",
           "write minutes as in 30min"},
      Slip{std::regex{R"([<>]=? *[a-z_]+ *[<>])"}, "comparisons cannot be chained",
           "write it as in skew > 1 and skew < 3"},
      Slip{std::regex{R"(\b(?!(name|language|manager|verdict)\b)[a-z_]+ *[<>=!]=? *_[0-9])"},
           "a number is compared with a text", "drop the quotes, as in spark_version == 3.5"},
      Slip{
          std::regex{R"((^|[(&|]|\band |\bor ) *[a-z_]+_(memory|overhead|shuffle|compressed|broadcast|size|spill|task))"
                     R"( *[<>=!]=? *[1-9][0-9]{0,4} *($|[)?&|]|and\b|or\b))"},
          "a size is compared with a few bytes", "give the number a unit, as in executor_memory < 8 GiB"}};
  for (const Slip& slip : slips) {
    if (std::regex_search(expression, slip.pattern)) throw InputError{"", "", slip.problem, slip.fix};
  }
}

InputError explained(const mu::ParserError& error, const mu::Parser& parser, const Facts& facts) {
  const std::string token{trim(error.GetToken())};
  if (error.GetCode() != mu::ecUNASSIGNABLE_TOKEN) {
    return {"", "", "the formula cannot be read: " + printable(error.GetMsg().substr(0, error.GetMsg().find(" at "))),
            "write it as in max(200, largest_shuffle / 128 MiB), and compare with =="};
  }
  if (facts.values.contains(token)) {
    return {"", "", token + " is not known for this job",
            token.starts_with("node_") ? "give --node-memory and --node-cores"
                                       : "`spillway run` shows why the job has no figures on its own settings"};
  }
  if (token == "AND" || token == "OR") return {"", "", token + " is in capitals", "write " + to_lower(token)};
  std::vector<std::string_view> names;
  names.reserve(facts.values.size());
  for (const auto& [name, fact] : facts.values) names.push_back(name);
  const std::string all = fmt::format("put a text in single quotes, or use one of {}", fmt::join(names, ", "));
  for (const auto& [name, function] : parser.GetFunDef()) names.push_back(name);
  if (parser.GetFunDef().contains(token)) {
    return {"", "", token + " is a function", fmt::format("write {}(...), with no space before the bracket", token)};
  }
  return {"", "", quote(token) + " is no fact or function", scenario::suggestion(token, names, all)};
}

}  // namespace

bool matches(const std::string& name, const std::string& pattern) {
  std::string escaped;
  for (const char letter : pattern)
    escaped += letter == '[' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
  return fnmatch(escaped.c_str(), name.c_str(), 0) == 0;
}

Formula::Formula(scenario::Json json) : file_{json.where()}, key_{json.path()} {
  const std::string_view written = trim(json.text());
  if (written.empty()) fail("the formula is empty", "write one, or remove the key");
  if (written.size() > kLongestFormula)
    fail("the formula is over the limit of 2,000 characters", "split it into rules");
  for (std::size_t at = 0; at < written.size(); ++at) {
    if (written[at] != '\'' && written[at] != '"') {
      expression_ += written[at];
      continue;
    }
    const std::size_t end = written.find(written[at], at + 1);
    if (end == std::string_view::npos) fail("a quote is not closed in " + json.shown(), "write a text as in 'python'");
    const std::string text{written.substr(at + 1, end - at - 1)};
    texts_.push_back(json.blame([&] { return checked_text(expression_, text); }));
    expression_ += fmt::format(" _{} ", texts_.size() - 1);
    at = end;
  }
  static_cast<void>(run(with_shape(job_facts("", {}, 1, {}), {}), true));
  json.blame([&] { refuse_slips(expression_); });
}

double Formula::evaluate(const Facts& facts) const {
  const double value = run(facts, false);
  if (!std::isfinite(value)) fail("the formula gives no number for this job", "guard a division with max(1, ...)");
  if (value <= kTextStep)
    fail("the formula gives a text, not a number", R"(compare it with ==, or put a fixed value under "conf")");
  return value;
}

double Formula::run(const Facts& facts, bool dry) const {
  Scope scope{facts, dry, {}};
  mu::Parser parser;
  try {
    define_language(parser, scope);
    for (std::size_t i = 0; i < texts_.size(); ++i)
      parser.DefineConst(fmt::format("_{}", i), scope.number_for(texts_[i]));
    // As constants, facts cannot be assigned to by a = that was meant as ==.
    for (const auto& [name, fact] : facts.values) {
      if (const auto* text = std::get_if<std::string>(&fact)) {
        parser.DefineConst(name, scope.number_for(*text));
      } else if (dry || std::holds_alternative<double>(fact)) {
        parser.DefineConst(name, dry ? 1 : std::get<double>(fact));
      }
    }
    parser.SetExpr(expression_);
    const double value = parser.Eval();
    if (parser.GetNumResults() == 1) return value;
  } catch (const mu::ParserError& error) {
    const InputError reason = explained(error, parser, facts);
    fail(reason.problem(), reason.fix());
  } catch (const InputError& error) {
    fail(error.problem(), error.fix());
  }
  fail("a comma stands outside the brackets of a function", "write numbers as in 2000 and 0.5");
}

void Formula::fail(const std::string& problem, const std::string& fix) const {
  throw InputError{file_, key_, problem, fix};
}

}  // namespace spillway::policy
