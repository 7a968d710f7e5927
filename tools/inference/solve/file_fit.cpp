#include "tools/inference/solve/file_fit.h"

#include "model/partitioning/file_splits.h"

namespace spillway::inference {

std::optional<FileRead> fit_files(std::int64_t files, Bytes bytes, std::size_t tasks, const PartitioningConf& conf,
                                  std::int64_t total_cores, std::optional<Bytes> split_size) {
  constexpr std::int64_t kMostFilesFitted = 200000;
  constexpr double kMostBytesPerTask = 1e11;
  if (files <= 0 || files > kMostFilesFitted || bytes <= 0_B ||
      bytes.real() > kMostBytesPerTask * static_cast<double>(tasks)) {
    return std::nullopt;
  }
  const auto tasks_of = [&](FileRead read) {
    read.split_size = split_size;
    return split_scan(read, 1, conf, total_cores).size();
  };
  const auto miss_of = [&](const FileRead& read) {
    return std::max(tasks_of(read), tasks) - std::min(tasks_of(read), tasks);
  };

  FileRead best{files, bytes};
  std::size_t best_miss = miss_of(best);
  for (const FileRead& other :
       {FileRead{files, bytes, LognormalSizes{0.1}}, FileRead{files, bytes, LognormalSizes{0.5}},
        FileRead{files, bytes, LognormalSizes{1}}, FileRead{files, bytes, EqualSizes{}, false}}) {
    if (best_miss == 0) return best;
    if (const std::size_t miss = miss_of(other); miss < best_miss) std::tie(best, best_miss) = std::pair{other, miss};
  }

  // What is left is put down to the total, which counts partitions that dynamic pruning may then skip.
  double low = 0.8;
  double high = 1.25;
  for (int halving = 0; halving < 12 && best_miss > 0; ++halving) {
    const double factor = (low + high) / 2;
    best.bytes = Bytes::checked(bytes.real() * factor);
    const std::size_t count = tasks_of(best);
    if (count == tasks) return best;
    (count < tasks ? low : high) = factor;
  }
  return best_miss == 0 ? std::optional{best} : std::nullopt;
}

}  // namespace spillway::inference
