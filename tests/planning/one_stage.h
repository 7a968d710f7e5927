#pragma once

#include <fmt/format.h>

#include "tools/input/input.h"
#include "tools/planning/evaluate.h"

namespace spillway::testing {

inline constexpr std::string_view kShuffleOf64g = R"("read": {"shuffle": {}, "bytes": "64g", "row_bytes": 200})";

/// A job of one stage, with id 0, on two executors of 4 cores and 8g and with 16 partitions, unless `conf` differs.
inline input::Input one_stage(std::string_view read, std::string_view rest, const results::Overrides& conf = {},
                              std::string_view cluster = R"("language": "python")") {
  auto file = scenario::parse_scenario(fmt::format(R"({{"spillway": 1, "cluster": {{{}}},
      "conf": {{"spark.executor.memory": "8g", "spark.executor.cores": 4, "spark.executor.instances": 2,
                "spark.sql.adaptive.enabled": false, "spark.sql.shuffle.partitions": 16}},
      "workload": {{"stages": [{{"name": "main", {}, {}}}]}}}})",
                                                   cluster, read, rest),
                                       "test");
  input::Input input{.workload = file.workload.value(), .shape = with_overrides(file.shape, conf)};
  input.workload.stages.front().id = 0;
  return input;
}

/// The kind of failure by its name, or "none".
inline std::string_view failure_name(const Prediction& prediction) {
  return prediction.failure ? name_of(prediction.failure->kind) : "none";
}

}  // namespace spillway::testing
