#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace spillway {

/// Without the ASCII blanks and line ends at either end.
std::string_view trim(std::string_view text);

/// ASCII letters in lower case; other bytes as they are.
std::string to_lower(std::string_view text);

/// In lower case and without the separators that people misplace: spark.executor.memory.overhead, executor_memory.
std::string bare_letters(std::string_view key);

/// Removes from `text` what precedes the first `delimiter`, or all of it, and returns that. The delimiter goes too.
std::string_view take_until(std::string_view& text, std::string_view delimiter);

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// The pieces between separators, without the empty ones.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) pieces.push_back(take_until(text, {&separator, 1}));
  std::erase(pieces, "");
  return pieces;
}

/// The first `size` bytes or a few less, so that no character is split.
inline std::string_view first_bytes(std::string_view text, std::size_t size) {
  while (size > 0 && size < text.size() && (static_cast<unsigned char>(text[size]) & 0xc0U) == 0x80U) --size;
  return text.substr(0, size);
}

/// Text of about `size` bytes at most. The middle goes, because a Python traceback names its error last.
inline std::string abridge(std::string_view text, std::size_t size = 8192) {
  if (text.size() <= size) return std::string{text};
  const std::size_t tail = first_bytes(text, text.size() - size / 2).size();
  return std::string{first_bytes(text, size / 2)}.append(" ... ").append(text.substr(tail));
}

/// Insertions, deletions, replacements and swaps of neighbours between two words, whatever their letter case.
std::size_t edit_distance(std::string_view a, std::string_view b);

/// The word of `known` that `word` most likely misspells, if any is within a third of its length.
std::optional<std::string> nearest_word(std::string_view word, std::span<const std::string_view> known);
std::optional<std::string> nearest_word(std::string_view word, std::span<const std::string> known);

/// The user's text made safe for one line of a terminal: control characters, line ends and the marks that reorder
/// text become visible escapes such as \x1b.
std::string printable(std::string_view text);

/// `text` without the user, password and query of any address in it, with or without a scheme.
std::string without_credentials(std::string_view text);

/// A value for a message: without credentials, printable, cut after 80 bytes, in double quotes.
std::string quote(std::string_view value);

}  // namespace spillway
