#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tools/results/limits.h"
#include "tools/results/shape_result.h"

namespace spillway::results {

/// The little that is kept of a prediction, so that a fleet of any size fits in memory.
struct Figures {
  Verdict verdict = Verdict::inconclusive;
  std::optional<Bytes> memory_spill;
  std::optional<Bytes> disk_spill;
  std::optional<double> seconds;
  std::optional<double> gib_hours;
  std::optional<double> cost;
  std::optional<double> unit_hours;
  friend bool operator==(const Figures&, const Figures&) = default;

  /// A job that dies early looks quick and cheap, so its figures are held against no others.
  [[nodiscard]] bool comparable() const { return verdict < Verdict::fails; }
};

/// Calls `visit(key, member)` for each figure but the verdict, with its key in JSON and CSV.
void for_each_figure(const auto& visit) {
  visit("memory_spill_bytes", &Figures::memory_spill);
  visit("disk_spill_bytes", &Figures::disk_spill);
  visit("seconds", &Figures::seconds);
  visit("gib_hours", &Figures::gib_hours);
  visit("cost", &Figures::cost);
  visit("unit_hours", &Figures::unit_hours);
}

/// The rules that are no key of an `expect`.
inline constexpr const char* kInconclusiveRule = "inconclusive";
inline constexpr const char* kPolicyRule = "policy";

struct Waived {
  Violation violation;
  std::string reason;
};

/// One input under one policy.
struct Outcome {
  Figures figures;
  std::optional<FailureKind> failure;
  std::string cause;  ///< why it spills, fails or has no verdict
  Overrides conf;     ///< what the policy set
  std::vector<Violation> violations;
  std::vector<Waived> waived;

  [[nodiscard]] bool failed() const { return !violations.empty(); }
};

/// One log or scenario.
struct CheckedRun {
  std::string input;
  std::string error;  ///< why it cannot be read, with the fix; nothing below counts then
  std::string job;    ///< its name, without dates and ids
  Outcome outcome;
  Outcome before;              ///< under the other policy, or else on its own settings and not judged
  bool part_of_a_run = false;  ///< the log ends before the job does
  bool missing_from_baseline = false;
  std::set<std::string> warnings;
};

struct CheckResult {
  std::optional<std::string> policy;
  std::optional<std::string> against;
  std::vector<CheckedRun> runs;      ///< by input
  std::vector<std::string> skipped;  ///< files in a folder that are no jobs
};

/// The runs that share a name.
struct CheckedJob {
  const CheckedRun* worst = nullptr;
  int runs = 0;
  bool failed_before = false;  ///< in any run
};

/// Points into the result that it sums up.
struct FleetSummary {
  std::vector<CheckedJob> jobs;  ///< by name
  std::vector<const CheckedRun*> unreadable;
  int failed = 0;
  int compared = 0;  ///< the jobs in the totals: those with comparable figures on both sides
  Figures before{
      Verdict::fits, 0_B, 0_B, 0, 0, 0, 0};  ///< these two have a cost only if every compared job has a price
  Figures after = before;
};

FleetSummary summarise_fleet(const CheckResult& result);

}  // namespace spillway::results
