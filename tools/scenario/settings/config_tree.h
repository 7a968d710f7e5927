#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace spillway::scenario {

/// A value in JSON, YAML or the AWS CLI's shorthand.
struct ConfigTree {
  enum class Kind { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string key;  ///< where it is a member of a map
  std::string text;
  std::vector<ConfigTree> children;
  int line = 0;                  ///< 0 where there are no lines
  mutable bool read = false;     ///< a reader has looked at it, though perhaps not at all that it holds
  mutable bool skipped = false;  ///< nothing in it is left to read

  /// A member that is not null, whatever its letter case: Amazon's services differ in that. Marks it as read.
  [[nodiscard]] const ConfigTree* find(std::string_view name) const;
  /// The same, or else a null value.
  [[nodiscard]] const ConfigTree& at(std::string_view name) const;
  [[nodiscard]] std::string_view text_of(std::string_view name) const;
};

/// A list of the documents in YAML text, of which JSON is a case. Aliases and merge keys are resolved.
/// Throws InputError, which quotes none of the text.
ConfigTree parse_yaml(std::string_view text);

/// The AWS CLI's Key=value,List=[a,b],Map={c=d}. Throws InputError, which quotes none of the text.
ConfigTree parse_shorthand(std::string_view text);

}  // namespace spillway::scenario
