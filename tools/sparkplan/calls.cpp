#include <algorithm>
#include <cctype>
#include <map>
#include <string>

#include "model/config/spelling.h"
#include "tools/sparkplan/functions.h"

namespace spillway::sparkplan {
namespace {

/// The names that a version of Spark added, in lower case and without underscores.
struct AddedFunctions {
  std::string_view version;
  bool keep_fields = false;  ///< they are aggregate or window functions with a buffer of a fixed size
  std::string_view names;
};

const std::map<std::string_view, Retains>& spark_functions() {
  static const auto kFunctions = [] {
    std::map<std::string_view, Retains> table;
    const auto add = [&](Retains kept, std::string_view names) {
      for (const std::string_view name : split(names, ' ')) table.emplace(name, kept);
    };
    // The subclasses of TypedImperativeAggregate, by the type of their buffer.
    add(Retains::all_values, "collectlist arrayagg listagg stringagg");
    add(Retains::distinct_values, "collectset");
    add(Retains::counted_values, "percentile percentilecont percentiledisc median mode pandasmode");
    add(Retains::sketch,
        "approxpercentile percentileapprox approxtopk approxtopkaccumulate approxtopkcombine bloomfilteragg "
        "collectfrequentitems collecttopk countminsketch histogramnumeric hllsketchagg hllunionagg kllmergeaggbigint "
        "kllmergeaggdouble "
        "kllmergeaggfloat kllsketchaggbigint kllsketchaggdouble kllsketchaggfloat schemaofvariantagg "
        "thetaintersectionagg thetasketchagg thetaunionagg");
    add(Retains::sketch, "filesizehistogramagg");  // Delta runs it over its own log
    // Aggregates that the optimizer replaces by others, whose name it may keep.
    add(Retains::fields,
        "any anyvalue booland boolor countif every pandaskurt pandasskew pandasvar regravgx regravgy regrcount regrsxx "
        "regrsyy some tryavg trysum");
    // What a plan prints like a call, though it is no expression's name, and what only older versions have.
    add(Retains::unknown,
        "ansicast arraybuffer arrayseq distributedid existencejoin list promoteprecision timestampntztolong trycast "
        "vector wrappedarray");
    for (const AddedFunctions& added : std::initializer_list<AddedFunctions>{
#include "tools/sparkplan/spark_functions.inc"
         }) {
      add(added.keep_fields ? Retains::fields : Retains::unknown, added.names);
    }
    return table;
  }();
  return kFunctions;
}

std::string plain_name(std::string_view function) {
  std::string name = to_lower(without_step(function));
  std::erase(name, '_');
  return name;
}

/// `test` is given the name of each function that is called, the words before it, and its arguments.
/// Recursion is bounded by the limit on how deep brackets nest.
template <typename Test>
bool any_call(std::span<const Term> expressions, const Test& test) {
  const auto is_in_name = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
  };
  for (const Term& term : expressions) {
    const std::vector<Piece>& pieces = term.pieces;
    for (std::size_t at = 0; at < pieces.size(); ++at) {
      if (at + 1 < pieces.size() && pieces[at + 1].kind == Piece::Kind::id) continue;  // a column's name
      if (any_call(pieces[at].items, test)) return true;
      if (at == 0 || pieces[at].kind != Piece::Kind::round || pieces[at - 1].kind != Piece::Kind::words) continue;
      const std::string_view words = pieces[at - 1].text;
      const auto start =
          static_cast<std::size_t>(words.rend() - std::find_if_not(words.rbegin(), words.rend(), is_in_name));
      if (start < words.size() && test(words.substr(start), words.substr(0, start), pieces[at].text)) return true;
    }
  }
  return false;
}

}  // namespace

std::string_view without_step(std::string_view function) {
  for (const std::string_view step : {"partial_", "merge_", "finalmerge_"}) {
    if (function.starts_with(step)) return function.substr(step.size());
  }
  return function;
}

Retains retained_by(std::string_view function) {
  const auto found = spark_functions().find(plain_name(function));
  return found != spark_functions().end() ? found->second : Retains::unknown;
}

bool calls_user_function(std::span<const Term> expressions) {
  return any_call(expressions, [](std::string_view name, std::string_view before, std::string_view arguments) {
    if (name == "UDF" || contains(before, "UDF#") || contains(before, "UDTF#")) return true;
    // Spark's own evaluators are printed as objects, which take no column, and their methods. A pivot names columns.
    if (!contains(arguments, "#") || before.ends_with('.') || name.starts_with("__pivot_")) return false;
    return !spark_functions().contains(plain_name(name));
  });
}

bool calls_collecting_function(std::span<const Term> expressions) {
  return any_call(expressions, [](std::string_view name, std::string_view /*before*/, std::string_view /*arguments*/) {
    return grows_with_rows(retained_by(name));
  });
}

}  // namespace spillway::sparkplan
