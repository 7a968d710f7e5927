#include "model/operators/key_curve.h"

#include <cmath>

#include "tests/support/catch.h"

namespace spillway {

TEST_CASE("unequal keys are all new at first, and later grow as a power of the rows", "[key-curve]") {
  CHECK(keys_in_share(1, 1e9, 1e4, 0.5) == 1e4);
  CHECK(keys_in_share(0.25, 1e9, 1e4, 0.5) == Approx(1e4 / 2));
  CHECK(keys_in_share(1e-9, 1e6, 5e5, 0.5) == Approx(1e-9 * 1e6));
  CHECK(keys_in_share(0.25, 1e6, 5e5, 1) == 5e5 / 4);
}

TEST_CASE("keys of unequal frequency grow as a power of the rows", "[key-curve]") {
  const KeyCurve curve = KeyCurve::growing(40000, 1000, 0.5);
  CHECK(curve.distinct(10000) == Approx(500));
  CHECK(curve.rows_for(100) == Approx(400));
  CHECK(std::isinf(curve.rows_for(1001)));
}

TEST_CASE("the keys behind a sample are those whose draws would give it", "[key-curve]") {
  CHECK(keys_behind(2000, 1000 * (1 - std::exp(-2))) == Approx(1000));
}

}  // namespace spillway
