#include "tools/inference/infer.h"

#include "tools/inference/calibrate/calibrate.h"
#include "tools/inference/lower/lowering.h"
#include "tools/inference/observed_shape.h"

namespace spillway::inference {

Inferred infer(std::span<const eventlog::ObservedRun> runs, const std::function<void()>& checkpoint) {
  const eventlog::ObservedRun& first = runs.front();
  Inferred inferred{.shape = observed_shape(first)};
  std::optional<std::string>& unusable = inferred.workload.evidence.inconclusive = why_inconclusive(first);
  if (first.from_rest && !unusable)
    unusable = "the server's REST pages do not tie tasks to operators; supply the event log";
  if (unusable) return inferred;

  std::vector<Observations> observed;
  observed.push_back(attribute(first, inferred.shape));
  for (const eventlog::ObservedRun& other : runs.subspan(1)) {
    checkpoint();
    if (!why_inconclusive(other) && !other.from_rest) observed.push_back(attribute(other, observed_shape(other)));
  }
  checkpoint();
  const Estimates estimates = solve(observed);
  checkpoint();
  Calibrated job = calibrate(observed.front(), lower(observed.front(), estimates));
  inferred.audit = audit(job);
  inferred.workload = std::move(job.workload);
  return inferred;
}

}  // namespace spillway::inference
