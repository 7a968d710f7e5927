#include "tests/cluster/predict.h"

namespace spillway {
namespace {

TEST_CASE("groups that were spilled make a smaller shuffle, and so fewer tasks", "[combining]") {
  // 8 million rows of 100 bytes are 381 MiB at a half, and 191 at a quarter. Sizes are reported 5% up, and tasks of
  // 64 MiB take whole partitions of 2 or 1 MiB.
  const auto readers = [](const std::string& heap) {
    return predict({"{'name': 'map', 'read': {'partitions': 2, 'rows': 8e6, 'row_bytes': 100},"
                    " 'operators': [{'op': 'aggregate', 'partial': true, 'rows': 8e6, 'row_bytes': 100}],"
                    " 'write': {'shuffle': {'compression': 0.5, 'compression_after_spill': 0.25}}},"
                    "{'read': {'stages': ['map']}}",
                    "'spark.sql.adaptive.enabled': true, 'spark.executor.instances': 1, 'spark.executor.memory': '" +
                        heap + "'"})
        .stages.back()
        .tasks;
  };
  CHECK(readers("8g") == 7);
  CHECK(readers("600m") == 4);
}

TEST_CASE("a combiner that grows with its records spills them once, not itself for every record", "[combining]") {
  // Each task folds 250,000 records of 2,000 bytes into two values. That is 1 GB in all.
  const Prediction folded =
      predict({"{'read': {'partitions': 2, 'rows': 5e5, 'row_bytes': 100}, 'write': {'shuffle':"
               " {'api': 'rdd_combining', 'object_bytes': 2000, 'rows_per_key': 125000}}}"});
  CHECK(folded.spill.memory.median.real() > 0.5e9);
  CHECK(folded.spill.memory.median.real() < 1.2e9);
}

}  // namespace
}  // namespace spillway
