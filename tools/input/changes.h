#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "tools/scenario/settings/submission.h"

namespace spillway::input {

/// Every value that a flag such as "--conf" was given, as it was typed.
using FlagValues = std::function<std::vector<std::string>(const std::string& flag)>;

/// What the planner changes in every shape of an input.
class Changes {
 public:
  Changes() = default;

  /// Reads and checks the flags, with Spark's precedence: a dedicated flag, then --conf, then --submit, then the
  /// properties file. Throws InputError with the flag, key, value and fix.
  explicit Changes(const FlagValues& values);

  /// Changes only these, as a policy's `conf` does.
  explicit Changes(Settings settings) : stated_{.settings = std::move(settings)} {}

  /// Only settings that bear on the model arrive, so the shape may be shown.
  [[nodiscard]] Shape applied_to(Shape shape) const;

  /// Sentences about flags that will not do what they seem to in `changed`, a result of applied_to.
  [[nodiscard]] std::vector<std::string> warnings(const Shape& changed) const;

  /// Throws InputError for a key that Spark would ignore, of those that the flags set or unset.
  void refuse_misspelled_keys() const;

  /// Brings up to date the keys that the job is really submitted with: a submit line's and a properties file's are, and
  /// those that another flag sets are only supposed.
  void note_submitted(std::set<std::string>& keys) const;

  /// How --submit, or else the properties file, keeps its settings.
  [[nodiscard]] SettingsForm form() const { return stated_.form; }

  /// The settings files that were read.
  [[nodiscard]] const std::vector<std::string>& files() const { return files_; }

 private:
  [[nodiscard]] bool runs_shell_locally(const Shape& shape) const;
  void read_settings(const FlagValues& values);
  void read_yarn_site();

  scenario::Submission stated_;  ///< with what the other flags lay over it; its settings may hold secrets
  std::set<std::string> submitted_keys_;
  std::vector<std::string> unset_;
  Cluster machines_;  ///< of which only the node and YARN's limits count
  std::vector<std::string> files_;
};

}  // namespace spillway::input
