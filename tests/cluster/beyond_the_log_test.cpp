#include "model/cluster/simulate.h"
#include "tests/support/catch.h"
#include "tests/support/scenario_text.h"

namespace spillway {
namespace {

Prediction verdict_on(const std::string& stages) {
  const auto file = scenario_of({stages});
  return simulate(file.workload.value(), file.shape, {.trials = 1});
}

TEST_CASE("an unknown operator leaves no verdict, unless its stage is a trifle", "[unexplained]") {
  const std::string unknown = "'operators': [{'op': 'unmodelled', 'name': 'VendorSort'}]";
  const Prediction all = verdict_on("{'read': {'partitions': 4, 'bytes': '400g', 'row_bytes': 200}, " + unknown + "}");
  CHECK(all.verdict == Verdict::inconclusive);
  CHECK_THAT(all.reason, containing("VendorSort"));

  CHECK(verdict_on("{'name': 'large', 'read': {'partitions': 4, 'bytes': '4g', 'row_bytes': 200}},"
                   "{'name': 'small', 'read': {'partitions': 1, 'bytes': '1m', 'row_bytes': 200}, " +
                   unknown + "}")
            .verdict == Verdict::fits);
}

}  // namespace
}  // namespace spillway
