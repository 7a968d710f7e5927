#pragma once

#include "model/workload/datasets.h"
#include "model/workload/operators/traits.h"

namespace spillway {

struct CacheStore {
  DatasetIndex cache = 0;

  [[nodiscard]] static OperatorTraits traits() {
    return {.name = "cache", .word = "cache", .blocks = true, .speed = {{200, 3}, {30, 0.3}}};
  }
  friend Running start(const CacheStore& store, const Setup& setup);
  friend bool operator==(const CacheStore&, const CacheStore&) = default;
};

}  // namespace spillway
