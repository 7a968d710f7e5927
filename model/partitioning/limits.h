#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace spillway {

/// The most tasks, partitions or files that one stage may have.
inline constexpr double kMaxStageTasks = 1e7;

/// `count` as an integer. Throws InputError, for too much work, when there are more than `limit` of `what`.
std::size_t checked_count(double count, std::string_view what, double limit = kMaxStageTasks);

/// `rows`, rounded. Throws InputError when they take more than 1 EiB.
std::int64_t checked_rows(double rows, double row_bytes = 1);

}  // namespace spillway
