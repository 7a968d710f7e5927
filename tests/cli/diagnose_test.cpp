#include "tests/cli/program.h"
#include "tests/support/catch.h"

namespace spillway::testing {

TEST_CASE("diagnose reads a container's log from a file or standard input, and quotes none of it", "[diagnose]") {
  const Scratch scratch;
  const std::string log =
      scratch.write("stderr", "INFO password=hunter2\r\nERROR Exception in task 1.0: Java heap space\r\n");
  for (const std::string& input : {log, std::string{"-"}}) {
    const Finished finished = run_spillway({"diagnose", input}, {.standard_input = log});
    CHECK_THAT(finished.out, containing("HEAP OOM") && !containing("hunter2"));
  }
  CHECK_THAT(run_spillway({"run", "scenarios/skewed_join.json", log}).err, containing("spillway diagnose"));
}

TEST_CASE("flags to paste continue on the next line", "[diagnose]") {
  const std::string symptom = "results of 9 tasks (2 GiB) is bigger than spark.driver.maxResultSize (1024.0 MiB)";
  CHECK_THAT(run_spillway({"diagnose", "--symptom", symptom}).out,
             containing("--driver-memory 8g \\\n  --conf spark.driver.maxResultSize=4g\n"));
}

}  // namespace spillway::testing
