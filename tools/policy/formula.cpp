#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>
#include <muParser.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "model/config/setting_reader.h"
#include "model/config/settings_catalog.h"
#include "model/config/spelling.h"
#include "model/config/units.h"
#include "tools/policy/policy.h"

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
    throw InputError{"a number stands where a text should", "put it in single quotes, as in 'etl-*'"};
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
        count > 2 ? "setting() takes two values at most" : quote(key) + " is no setting that bears on memory",
        "write it as in setting('spark.memory.fraction', 0.6)"};
  }
  const auto found = scope.facts.conf.find(setting->key);
  if (found != scope.facts.conf.end()) {
    return is_text(setting->type) ? scope.number_for(found->second) : number_value(*setting, found->second);
  }
  if (count == 2 || scope.dry) return arguments.back();
  throw InputError{key + " is not set for this job", fmt::format("add a default: setting('{}', VALUE)", key)};
}

double call_matches(void* scope, double text, double pattern) {
  return matches(static_cast<Scope*>(scope)->text_for(text), static_cast<Scope*>(scope)->text_for(pattern)) ? 1 : 0;
}

/// Reads "128 MiB", "4g", "30min" or "10%" as one value, so that x / 128 MiB divides by all of it.
int read_quantity(const char* text, int* position, double* value) {
  static const RE2 kQuantity{R"(^(([\d.]+) *(?:(s|min|h)\b|%|[kKmMgGtTpPiIbB]+)))"};
  std::string quantity;
  std::string number;
  std::string time_unit;
  if (!RE2::PartialMatch(text, kQuantity, &quantity, &number, &time_unit)) return 0;
  *value = !time_unit.empty()        ? parse_duration(quantity, "")
           : quantity.ends_with('%') ? parse_number(number, "") / 100
                                     : parse_size(quantity, "").real();
  *position += static_cast<int>(quantity.size());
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
  if (before.ends_with("language")) return to_string(parse_name<Language>(text, ""));
  if (before.ends_with("manager")) return to_string(parse_name<Manager>(text, ""));
  if (before.ends_with("verdict") && std::ranges::count(kVerdictNames, text) == 0) {
    throw InputError{quote(text) + " is no verdict", fmt::format("write one of {}", fmt::join(kVerdictNames, ", "))};
  }
  return text;
}

/// Comparisons that muParser would take, but not as their author meant.
void refuse_slips(const std::string& expression) {
  const auto refuse = [&](const char* pattern, const char* problem, const char* fix) {
    if (RE2::PartialMatch(expression, pattern)) throw InputError{problem, fix};
  };
  refuse(R"(\bseconds *[<>=!]=? *[0-9.]+ *m\b)", "m stands for MiB in a formula", "write minutes as in 30min");
  refuse(R"([<>]=? *[a-z_]+ *[<>])", "comparisons cannot be chained", "write it as in skew > 1 and skew < 3");
  refuse(R"(\b([a-z]+_[a-z_]+|stages|executors|skew|seconds) *[<>=!]=? *_[0-9])", "a number is compared with a text",
         "drop the quotes, as in spark_version == 3.5");
  refuse(R"((^|[(&|]|\band |\bor ) *[a-z_]+_(memory|overhead|shuffle|compressed|broadcast|size|spill|task))"
         R"( *[<>=!]=? *[1-9][0-9]{0,4} *($|[)?&|]|and\b|or\b))",
         "a size is compared with a few bytes", "give the number a unit, as in executor_memory < 8 GiB");
}

InputError explained(const mu::ParserError& error, const mu::Parser& parser, const Facts& facts) {
  const std::string token{trim(error.GetToken())};
  if (error.GetCode() != mu::ecUNASSIGNABLE_TOKEN) {
    return {"the formula cannot be read: " + printable(error.GetMsg().substr(0, error.GetMsg().find(" at "))),
            "write it as in max(200, largest_shuffle / 128 MiB), and compare with =="};
  }
  if (facts.values.contains(token)) {
    return {token + " is not known for this job",
            token.starts_with("node_") ? "give --node-memory and --node-cores"
                                       : "`spillway run` shows why the job has no figures on its own settings"};
  }
  if (token == "AND" || token == "OR") return {token + " is in capitals", "write " + to_lower(token)};
  std::vector<std::string_view> names;
  names.reserve(facts.values.size());
  for (const auto& [name, fact] : facts.values) names.push_back(name);
  const std::string all = fmt::format("put a text in single quotes, or use one of {}", fmt::join(names, ", "));
  for (const auto& [name, function] : parser.GetFunDef()) names.push_back(name);
  if (parser.GetFunDef().contains(token)) {
    return {token + " is a function", fmt::format("write {}(...), with no space before the bracket", token)};
  }
  return {quote(token) + " is no fact or function", scenario::suggestion(token, names, all)};
}

}  // namespace

bool matches(const std::string& name, const std::string& pattern) {
  std::string escaped = pattern;
  RE2::GlobalReplace(&escaped, R"([[\\])", R"(\\\0)");
  return fnmatch(escaped.c_str(), name.c_str(), 0) == 0;
}

Formula::Formula(scenario::Json json) : written{json} {
  static const RE2 kQuoted{R"re(([^'"]*)(?:'([^']*)'|"([^"]*)"))re"};
  re2::StringPiece rest{trim(json.text())};
  if (rest.empty()) json.fail("the formula is empty", "write one, or remove the key");
  if (rest.size() > kLongestFormula)
    json.fail("the formula is over the limit of 2,000 characters", "split it into rules");
  for (std::string before, singly, doubly; RE2::Consume(&rest, kQuoted, &before, &singly, &doubly);) {
    texts_.push_back(json.blame([&] { return checked_text(before, singly + doubly); }));
    expression_ += fmt::format("{} _{} ", before, texts_.size() - 1);
  }
  if (RE2::PartialMatch(rest, "['\"]"))
    json.fail("a quote is not closed in " + json.shown(), "write a text as in 'python'");
  expression_.append(rest.data(), rest.size());
  json.blame([&] { return run(with_shape(job_facts("", {}, 1, {}), {}), true); });
  json.blame([&] { refuse_slips(expression_); });
}

double Formula::evaluate(const Facts& facts) const {
  const double value = written.blame([&] { return run(facts, false); });
  if (!std::isfinite(value))
    written.fail("the formula gives no number for this job", "guard a division with max(1, ...)");
  if (value > kTextStep) return value;
  written.fail("the formula gives a text, not a number", R"(compare it with ==, or put a fixed value under "conf")");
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
    throw explained(error, parser, facts);
  }
  throw InputError{"a comma stands outside the brackets of a function", "write numbers as in 2000 and 0.5"};
}

}  // namespace spillway::policy
