// lz4 writes the bytes that it has not just seen, and three more each time that it resumes copying.

#include "tests/support/catch.h"
#include "tools/eventlog/read_log.h"
#include "tools/inference/observed_shape.h"
#include "tools/inference/solve/fits.h"
#include "tools/inference/solve/key_counts.h"

namespace spillway::inference {
namespace {

TEST_CASE("a sorted key is paid for only where it changes", "[spill-files]") {
  // 256 values share one leading byte with their neighbour, which leaves 5 of the key's 6, and as many in the prefix.
  const auto bytes = [](double records, bool has_prefix) {
    return sorted_key_bytes({{.bytes = 6, .new_values = 256 / records}}, records, has_prefix);
  };
  CHECK(bytes(256, true) == Approx(5 + 5));
  CHECK(bytes(256, false) == Approx(5));
  CHECK(bytes(25600, true) == Approx((5.0 + 5) / 100));
}

TEST_CASE("a key that came in runs changes no more often once it is sorted", "[spill-files]") {
  // It took a byte a row, where a new value takes four: so it changes in one row of four, and not of two.
  CHECK(sorted_key_bytes({{.bytes = 1, .new_values = 0.5}}, 4, false) == Approx(4.0 / 4));
}

TEST_CASE("an aggregation counts its keys, and a join the table that they come from", "[spill-files]") {
  // 50,000 products give the titles, and one of 40 stores is drawn for each of 4 million sales.
  const eventlog::ObservedRun run = eventlog::read_log("tests/truth/runs/enriched-totals/roomy.zstd");
  const Observations observations = attribute(run, observed_shape(run));
  const auto* aggregate = observations.at({observations.stages.size() - 1, 1}).runs<sparkplan::Aggregate>();
  REQUIRE(aggregate != nullptr);
  const KeyCounts counts{observations};
  // Of 2 million pairs, 4 million draws meet 1 - e^-2.
  CHECK(counts.counted(aggregate->keys, 4e6).value() == Approx(2e6 * 0.8647).epsilon(0.01));
  CHECK_FALSE(counts.counted(std::span{aggregate->keys}.first(1), 4e6));
  const std::vector<ObservedOperator>& joining = observations.stages.at(1).operators;
  const auto join = std::ranges::find_if(joining, [](const auto& op) { return op.template runs<sparkplan::Join>(); });
  REQUIRE(join != joining.end());
  CHECK(counts.rows_referred_to(join->runs<sparkplan::Join>()->left_keys.at(0)) == 50000);
}

}  // namespace
}  // namespace spillway::inference
