#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/config/spelling.h"
#include "model/config/units.h"

namespace spillway::eventlog {

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// The pieces between separators, without the empty ones.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) pieces.push_back(take_until(text, {&separator, 1}));
  std::erase(pieces, "");
  return pieces;
}

inline std::optional<std::int64_t> whole_number(std::string_view text) { return whole_text_as<std::int64_t>(text); }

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

}  // namespace spillway::eventlog
