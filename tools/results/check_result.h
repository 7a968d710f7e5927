#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/results/shape_result.h"
#include "tools/results/violation.h"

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

/// Times and costs keep six digits, so that a baseline holds them exactly.
Figures figures_of(const Prediction& prediction);

/// The rules that are no key of an `expect`.
inline constexpr std::string_view kInconclusiveRule = "inconclusive";
inline constexpr std::string_view kPolicyRule = "policy";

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
};

enum class CheckStatus { passed, failed, unreadable };
inline constexpr std::array<std::string_view, 3> kStatusNames{"passed", "failed", "unreadable"};

CheckStatus status_of(const Outcome& outcome);

/// One log or scenario.
struct CheckedRun {
  std::string input;
  std::string job;                   ///< its name, without dates and ids
  std::optional<std::string> error;  ///< with its fix; when set, nothing below counts
  Outcome outcome;
  Outcome before;              ///< under the other policy, or else on its own settings and not judged
  bool part_of_a_run = false;  ///< the log ends before the job does
  bool missing_from_baseline = false;
  std::vector<std::string> warnings;

  [[nodiscard]] CheckStatus status() const { return error ? CheckStatus::unreadable : status_of(outcome); }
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

struct FleetTotal {
  double memory_spill_bytes = 0;
  double disk_spill_bytes = 0;
  double seconds = 0;
  double gib_hours = 0;
  double unit_hours = 0;
  std::optional<double> cost;  ///< only if every compared job has a price
};

/// Points into the result that it sums up.
struct FleetSummary {
  std::vector<CheckedJob> jobs;  ///< by name
  std::vector<const CheckedRun*> unreadable;
  int failed = 0;
  int compared = 0;  ///< the jobs in the totals: those with comparable figures on both sides
  FleetTotal before;
  FleetTotal after;

  [[nodiscard]] int passed() const { return static_cast<int>(jobs.size()) - failed; }
};

FleetSummary summarise_fleet(const CheckResult& result);

}  // namespace spillway::results
