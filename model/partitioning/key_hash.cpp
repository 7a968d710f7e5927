#include <bit>
#include <string>
#include <vector>

#include "model/partitioning/shuffle_keys.h"

namespace spillway {
namespace {

constexpr std::int32_t kMurmurSeed = 42;

/// Of a value of `length` bytes.
std::int32_t murmur3(const std::vector<std::uint32_t>& words, std::size_t length) {
  std::uint32_t hash = kMurmurSeed;
  for (const std::uint32_t word : words)
    hash = (std::rotl(hash ^ (std::rotl(word * 0xcc9e2d51U, 15) * 0x1b873593U), 13) * 5) + 0xe6546b64U;
  hash ^= static_cast<std::uint32_t>(length);
  hash = (hash ^ (hash >> 16U)) * 0x85ebca6bU;
  hash = (hash ^ (hash >> 13U)) * 0xc2b2ae35U;
  return static_cast<std::int32_t>(hash ^ (hash >> 16U));
}

std::vector<std::uint32_t> words_of(const std::string& text) {
  const auto byte = [&](std::size_t at) -> std::uint32_t { return static_cast<unsigned char>(text[at]); };
  std::vector<std::uint32_t> words;
  std::size_t at = 0;
  for (; at + 4 <= text.size(); at += 4)
    words.push_back(byte(at) | (byte(at + 1) << 8U) | (byte(at + 2) << 16U) | (byte(at + 3) << 24U));
  // Spark takes each leftover byte as a whole word, with its sign extended.
  for (; at < text.size(); ++at) words.push_back(byte(at) < 0x80U ? byte(at) : byte(at) | 0xffffff00U);
  return words;
}

std::uint32_t low_word(std::int64_t value) { return static_cast<std::uint32_t>(value); }
std::uint32_t high_word(std::int64_t value) { return low_word(value >> 32); }

}  // namespace

std::optional<std::int32_t> sql_hash(const KeyIdentity& key) {
  if (std::holds_alternative<NullKey>(key)) return kMurmurSeed;
  if (const auto* value = std::get_if<std::int32_t>(&key)) return murmur3({low_word(*value)}, 4);
  if (const auto* value = std::get_if<std::int64_t>(&key)) return murmur3({low_word(*value), high_word(*value)}, 8);
  if (const auto* value = std::get_if<std::string>(&key)) return murmur3(words_of(*value), value->size());
  return std::nullopt;
}

std::optional<std::int32_t> java_hash(const KeyIdentity& key) {
  if (std::holds_alternative<NullKey>(key)) return 0;
  if (const auto* value = std::get_if<std::int32_t>(&key)) return *value;
  if (const auto* value = std::get_if<std::int64_t>(&key))
    return static_cast<std::int32_t>(low_word(*value) ^ high_word(*value));
  if (const auto* value = std::get_if<std::string>(&key)) {
    std::uint32_t hash = 0;
    for (const char letter : *value) hash = (hash * 31) + static_cast<unsigned char>(letter);
    return static_cast<std::int32_t>(hash);
  }
  return std::nullopt;
}

}  // namespace spillway
