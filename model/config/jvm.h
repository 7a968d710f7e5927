#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/layout.h"

namespace spillway {

/// What HotSpot's options say about the heap.
struct JavaOptions {
  std::vector<Collector> collectors;  ///< the JVM refuses to start with more than one
  bool names_max_heap = false;        ///< -Xmx, which Spark refuses
  bool compressed_oops = true;
  bool pre_touch = false;               ///< -XX:+AlwaysPreTouch
  std::optional<Bytes> initial_heap;    ///< -Xms
  std::optional<Bytes> young;           ///< -Xmn
  std::optional<Bytes> g1_region;       ///< -XX:G1HeapRegionSize
  std::int64_t new_ratio = 2;           ///< -XX:NewRatio
  std::vector<std::string> unmodelled;  ///< flags that bear on memory and are not read
  std::string heap_flags;               ///< all that choose the collector or size memory; nothing else can come through
};

/// The last of a repeated flag wins. A collector that this `java` lacks is ignored.
JavaOptions parse_java_options(std::string_view options, int java = 17);

/// Sets what `layout` says of the JVM that is started with -Xmx. It picks the collector `unnamed` if no option names
/// one.
void start_jvm(Bytes max_heap, const JavaOptions& options, int java, Collector unnamed, Layout& layout);

}  // namespace spillway
