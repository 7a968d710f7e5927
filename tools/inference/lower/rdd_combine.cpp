#include "tools/inference/lower/lowering.h"

namespace spillway::inference {

Stream lower_operator(const RddCombining& combining, const Lowering& at) {
  at.assume("rdd_objects",
            "RDD object sizes come from Spark's own estimates, and how often keys repeat is not logged.");
  const RddMap map = combining.sorts ? RddMap::sorted : combining.reduces ? RddMap::reduced : RddMap::groups;
  return at.add(
      RddCombine{combining.objects.bytes, map, combining.objects.rows_per_key, combining.objects.measured_over});
}

}  // namespace spillway::inference
