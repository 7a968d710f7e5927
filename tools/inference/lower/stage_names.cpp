#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "tools/inference/lower/lowering.h"

namespace spillway::inference {

void name_stages(const Observations& observed, Workload& workload) {
  constexpr std::size_t kMostTables = 32;
  std::map<std::string, double> rows_of;
  for (StageIndex index = 0; index < workload.stages.size(); ++index) {
    Stage& stage = workload.stages[index];
    std::vector<std::string_view> words;
    for (const Operator& op : stage.operators) {
      const std::string_view word = traits_of(op).word;
      if (traits_of(op).required == RequiredDistribution::ordered) std::erase(words, "sort");
      if (!word.empty() && std::ranges::count(words, word) == 0) words.push_back(word);
    }
    stage.name = words.empty() ? "read shuffle" : fmt::to_string(fmt::join(words, "+"));

    std::vector<std::string> tables;
    for (const ObservedOperator& op : observed.stages[index].operators) {
      const auto* role = op.as<PlanOperator>();
      const auto writer =
          role && role->broadcast ? observed.broadcasts[*role->broadcast].written_at : observed.origin_of(op);
      if (writer) std::ranges::copy(workload.stages[writer->stage].tables, std::back_inserter(tables));
      if (const auto* source = op.as<SourceInput>(); source != nullptr && !source->table.empty())
        rows_of[tables.emplace_back(source->table)] = std::max(rows_of[source->table], op.rows.total);
    }
    std::ranges::sort(tables, {}, [&](const std::string& name) { return std::pair{-rows_of[name], name}; });
    tables.erase(std::unique(tables.begin(), tables.end()), tables.end());
    tables.resize(std::min(tables.size(), kMostTables));
    stage.tables = std::move(tables);
  }
}

}  // namespace spillway::inference
