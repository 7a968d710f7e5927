#pragma once

#include <cstdint>

namespace spillway::partitioning_draw {

/// The first part of the name of each draw made in this folder. They start far from other folders' small numbers.
enum Name : std::uint64_t {
  kReadSizes = 0x5041525400,
  kShuffleSizes,
  kRowBytes,
  kDistinctKeys,
  kHotShare,
  kAnonymousHash,
  kSeenHash,
  kRankHash,
  kKeyNoise,
  kRowNoise,
  kRangeNoise,
};

}  // namespace spillway::partitioning_draw
