#pragma once

#include <string>

// The scenarios that the benchmarks run, as text.
namespace spillway::bench {

/// Stages one after another. Each task sorts 5 GiB, and has 3.9 GiB of the pool.
std::string spilling_sorts(int stages, int tasks, int executors);

/// A stream whose every batch has two stages of eight tasks: a read, and an aggregation behind a shuffle.
std::string micro_batches(int batches);

/// One of a day's jobs: 2,000 tasks that read and sort, on executors whose size and allocation vary with `number`.
std::string daily_job(int number);

}  // namespace spillway::bench
