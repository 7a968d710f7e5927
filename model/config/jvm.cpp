#include "model/config/jvm.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <bit>

#include "model/config/units.h"

namespace spillway {
namespace {

struct CollectorFlag {
  std::string_view name;
  Collector collector;
  int first_java = 0;
  int last_java = 999;
};

constexpr auto kCollectorFlags = std::to_array<CollectorFlag>({
    {"UseG1GC", Collector::g1},
    {"UseParallelGC", Collector::parallel},
    {"UseParallelOldGC", Collector::parallel, 0, 14},
    {"UseSerialGC", Collector::serial},
    // CMS has Serial's generations with a young one that is no larger, so it has at least Serial's usable heap.
    {"UseConcMarkSweepGC", Collector::serial, 0, 13},
    {"UseZGC", Collector::z, 11},
    {"UseShenandoahGC", Collector::shenandoah},
});

/// False for a switch that does not bear on the heap.
bool read_switch(std::string_view name, bool on, int java, JavaOptions& options) {
  if (name == "UseCompressedOops") options.compressed_oops = on;
  if (name == "AlwaysPreTouch") options.pre_touch = on;
  const auto* flag = std::ranges::find(kCollectorFlags, name, &CollectorFlag::name);
  if (flag == kCollectorFlags.end()) return name == "UseCompressedOops" || name == "AlwaysPreTouch";
  if (java >= flag->first_java && java <= flag->last_java) {
    std::erase(options.collectors, flag->collector);
    if (on) options.collectors.push_back(flag->collector);
  }
  return true;
}

Bytes power_of_two_below(Bytes size) {
  return Bytes{static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(size.count())))};
}

/// A card table's page covers 2 MiB of heap, and the heap is a whole number of those.
constexpr Bytes kHeapAlignment = 2_MiB;
/// G1 and Shenandoah aim for this many regions.
constexpr std::int64_t kTargetRegions = 2048;

Bytes g1_region_size(Bytes max_heap, const JavaOptions& options, int java) {
  if (options.g1_region > 0_B) return std::clamp(power_of_two_below(*options.g1_region), 1_MiB, 512_MiB);
  // Before Java 15 the size follows the mean of the initial and the largest heap, and is rounded down.
  const Bytes mean = (max_heap + options.initial_heap.value_or(0_B)) / 2;
  const Bytes share = java >= 15 ? std::max(max_heap / kTargetRegions, 1_B) * 2 - 1_B : mean / kTargetRegions;
  return std::clamp(power_of_two_below(share), 1_MiB, 32_MiB);
}

/// Parallel and Serial keep one survivor space empty, and do not count it.
Bytes generational_heap(Bytes max_heap, const JavaOptions& options, Collector collector) {
  const Bytes heap = align_up(max_heap, kHeapAlignment);
  const Bytes step = collector == Collector::parallel ? 512_KiB : 64_KiB;
  const Bytes young = align_down(std::min(options.young.value_or(heap / (options.new_ratio + 1)), heap), step);
  if (collector == Collector::serial) return heap - align_down(young / 10, step);  // SurvivorRatio = 8
  // A heap that starts at full size reports its survivors as they start; otherwise, as large as they may grow.
  const bool starts_full = options.initial_heap >= max_heap;
  return heap - align_down(young / (starts_full ? 8 : 3), step);  // InitialSurvivorRatio, MinSurvivorRatio
}

Bytes runtime_max_memory(Bytes max_heap, const JavaOptions& options, int java, Collector collector) {
  if (collector == Collector::parallel || collector == Collector::serial)
    return generational_heap(max_heap, options, collector);
  if (collector == Collector::z) return align_up(max_heap, kHeapAlignment);
  if (collector == Collector::g1)
    return align_up(max_heap, std::max(g1_region_size(max_heap, options, java), kHeapAlignment));
  return align_up(max_heap, std::clamp(power_of_two_below(max_heap / kTargetRegions), 256_KiB, 32_MiB));
}

}  // namespace

JavaOptions parse_java_options(std::string_view options, int java) {
  static const RE2 kWord{R"(([^\s"']+))", RE2::Latin1};
  static const RE2 kModelledSize{R"((-Xm[sxn]|-XX:G1HeapRegionSize=|-XX:NewRatio=)(\d{1,12}[kKmMgG]?))"};
  static const RE2 kOtherSize{
      R"(-XX:(SurvivorRatio|(Max)?NewSize|MaxDirectMemorySize|ObjectAlignmentInBytes|MaxHeapSize)=\d{1,12}[kKmMgG]?)"};
  JavaOptions parsed;
  re2::StringPiece rest{options};
  for (std::string word, name, value; RE2::FindAndConsume(&rest, kWord, &word);) {
    if (word.starts_with("-XX:+") || word.starts_with("-XX:-")) {
      if (!read_switch(word.substr(5), word[4] == '+', java, parsed)) continue;
    } else if (RE2::FullMatch(word, kModelledSize, &name, &value)) {
      const Bytes size = parse_spark_size(value, name);
      if (name == "-Xms") parsed.initial_heap = size;
      if (name == "-Xmx") parsed.names_max_heap = true;
      if (name == "-Xmn") parsed.young = size;
      if (name == "-XX:G1HeapRegionSize=") parsed.g1_region = size;
      if (name == "-XX:NewRatio=") parsed.new_ratio = size.count();
    } else if (RE2::FullMatch(word, kOtherSize)) {
      parsed.unmodelled.push_back(word);
    } else {
      continue;
    }
    parsed.heap_flags += (parsed.heap_flags.empty() ? "" : " ") + word;
  }
  return parsed;
}

void start_jvm(Bytes max_heap, const JavaOptions& options, int java, Collector unnamed, Layout& layout) {
  // 32-bit references to 8-byte objects reach 32 GiB, less one aligned step that holds the null page.
  constexpr Bytes kCompressedReach = 32_GiB - 32_MiB;
  layout.initial_heap = options.initial_heap.value_or(0_B);
  layout.pre_touch = options.pre_touch;
  layout.collector = options.collectors.empty() ? unnamed : options.collectors.back();
  layout.usable_heap = runtime_max_memory(max_heap, options, java, layout.collector);
  layout.compressed_pointers =
      options.compressed_oops && layout.collector != Collector::z && max_heap <= kCompressedReach;
}

}  // namespace spillway
