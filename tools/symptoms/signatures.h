#pragma once

#include <re2/re2.h>

#include <span>
#include <string_view>
#include <vector>

#include "tools/symptoms/symptoms.h"

// What is looked for in a message.
namespace spillway::symptoms {

/// One thing that Spark, the JVM, a cluster manager or a platform says when a job dies.
struct Signature {
  std::string_view code;
  Clue clue;
  std::vector<FailureKind> kinds;
  /// Whole words, in any letter case. "..." stands for a part that varies.
  std::vector<std::string_view> phrases;
  std::vector<int> exit_codes;
  /// Patterns with the groups `used`, `limit`, `wanted` or `tasks`, in which SIZE stands for a number and its unit.
  std::vector<std::string_view> figures;
  std::string_view meaning;
  std::string_view advice;
  std::string_view source;  ///< the code or page that has these words
};

/// Among those with one clue, one that wraps or quotes another comes before it.
std::span<const Signature> signatures();

/// What a stack says about where an error happened.
struct FrameHint {
  RE2 pattern;
  Process process;
  std::string_view activity;  ///< may be empty
};

/// The most telling first.
std::span<const FrameHint> frame_hints();

}  // namespace spillway::symptoms
