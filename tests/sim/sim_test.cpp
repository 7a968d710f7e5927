#include <algorithm>
#include <string>
#include <vector>

#include "sim/kernel.h"
#include "sim/random.h"
#include "sim/routine.h"
#include "tests/support/catch.h"

namespace spillway::sim {
namespace {

struct Recorder final : Actor {
  std::vector<std::uint64_t> tokens;
  void wake(std::uint64_t token) override { tokens.push_back(token); }
};

Routine inner(std::string& trace) {
  trace += "b";
  co_await std::suspend_always{};
  trace += "c";
}

Routine count_once(int& calls) {
  ++calls;
  co_return;
}

Routine outer(std::string& trace, int& calls) {
  trace += "a";
  co_await inner(trace);
  for (int i = 0; i < 200000; ++i) co_await count_once(calls);
  trace += "d";
}

}  // namespace

TEST_CASE("events run by time, and ties in the order they were scheduled", "[kernel]") {
  Kernel kernel;
  Recorder recorder;
  kernel.schedule(Time{20}, recorder, 1);
  kernel.schedule(Time{10}, recorder, 2);
  kernel.schedule(Time{20}, recorder, 3);
  kernel.schedule(Time{10}, recorder, 4);
  kernel.run();
  CHECK(recorder.tokens == std::vector<std::uint64_t>{2, 4, 1, 3});
  CHECK(kernel.now() == Time{20});
  CHECK(kernel.next_time() == kNever);
}

TEST_CASE("a time beyond the clock's range is refused", "[kernel]") {
  CHECK(after(Time{5}, 1.5) == Time{1500005});
  CHECK_THROWS_AS(after(Time{0}, 1e13), ClockOverflow);
}

TEST_CASE("a routine waits inside a call, and calls do not pile up on the stack", "[routine]") {
  std::string trace;
  int calls = 0;
  const Routine routine = outer(trace, calls);
  routine.resume();
  CHECK(trace == "ab");
  CHECK_FALSE(routine.done());
  routine.resume();
  CHECK(trace == "abcd");
  CHECK(calls == 200000);
  CHECK(routine.done());
}

TEST_CASE("the trials together take one quantile from each slice", "[random]") {
  const int trials = GENERATE(2, 7, 41);
  std::vector<double> quantiles;
  quantiles.reserve(static_cast<std::size_t>(trials));
  for (int trial = 0; trial < trials; ++trial) quantiles.push_back(Draws{3, trial, trials}.under(5).quantile());
  std::ranges::sort(quantiles);
  for (int i = 0; i < trials; ++i) CHECK(quantiles[static_cast<std::size_t>(i)] == Approx((i + 0.5) / trials));
}

TEST_CASE("normal quantiles match the tables", "[random]") {
  CHECK(normal_quantile(0.975) == Approx(1.959964));
  CHECK(normal_quantile(0.001) == Approx(-3.090232));
  CHECK(normal_quantile(0.5) == Approx(0).margin(1e-8));
}

}  // namespace spillway::sim
