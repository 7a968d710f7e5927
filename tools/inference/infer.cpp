#include "tools/inference/infer.h"

#include "tools/inference/audit.h"
#include "tools/inference/lower/lower.h"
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
  inferred.audit = audit(observed.front(), job);
  inferred.workload = std::move(job.workload);
  return inferred;
}

std::string explain(const eventlog::ObservedRun& run) {
  if (const auto why = why_inconclusive(run)) return *why + "\n";
  const Observations observations = attribute(run, observed_shape(run));
  std::string text = "Bound plans\n";
  for (const auto& plan : observations.plans) text += to_string(*plan) + "\n";
  return text + "Observations\n" + to_string(observations) + "\nEstimates\n" +
         to_string(solve({&observations, 1}), observations);
}

}  // namespace spillway::inference
