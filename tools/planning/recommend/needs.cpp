#include <algorithm>

#include "model/config/setting_reader.h"
#include "model/config/units.h"
#include "tools/planning/recommend/space.h"

namespace spillway::planning {
namespace {

/// For a need that only the worse trials show, and that the median trial's peak therefore does not measure.
constexpr double kBlindGrowth = 1.2;
constexpr double kSizingSlack = 1.02;

Bytes times(Bytes size, double factor) { return Bytes::checked(std::min(size.real() * factor, kMaxBytes.real() / 8)); }

Bytes in_overhead_steps(Bytes size) { return align_up(size, 64_MiB); }

Bytes with_margin(Bytes need, const Goal& goal) {
  return times(need, std::max(1 / (1 - goal.wanted_margin()), 1 + measured::kUntrackedError) * kSizingSlack);
}

Bytes raised(Bytes need, Bytes seen, bool too_small) {
  return too_small && seen <= times(need, kSizingSlack) ? times(need, kBlindGrowth) + 8_MiB : std::max(need, seen);
}

}  // namespace

results::Overrides ShapeSpace::settings_for(const Needs& needs, const Shape& shape) const {
  // A log does not show native or Python memory in full, so each slot keeps what its settings gave it.
  const bool from_log = input_.workload.evidence.planned_with.has_value();
  results::Overrides conf = needs.driver;
  if (sizes_python_) {
    // Spark divides the setting by spark.executor.cores, also where that is not the number of slots.
    const int cores = SettingReader{effective_settings(shape), {}}.integer("spark.executor.cores").value_or(1);
    const Bytes had = from_log ? *today_.layout.python_worker_limit : 0_B;
    conf[kPysparkKey] =
        to_spark_size(std::max(in_overhead_steps(with_margin(needs.python_worker, goal_)), had) * cores);
  }
  if (!sizes_overhead_) return conf;

  const Layout layout = compute_layout(with_overrides(with_overrides(shape, conf), {{kOverheadKey, std::nullopt}}));
  const Bytes native = needs.jvm_native + times(layout.heap, measured::kJvmNativePerHeapByte) +
                       times(needs.native_per_slot, layout.slots);
  const Bytes requested_besides = layout.container - layout.heap - layout.overhead;
  const Bytes needed =
      std::max(with_margin(native, goal_) + layout.off_heap - requested_besides,
               layout.overhead + times(from_log ? extra_overhead_ / today_.layout.slots : 0_B, layout.slots));
  if (needed > layout.overhead || settings_.contains(kOverheadKey))
    conf[kOverheadKey] = to_spark_size(needed > layout.overhead ? in_overhead_steps(needed) : layout.overhead);
  return conf;
}

bool ShapeSpace::raise(Needs& needs, const Prediction& prediction) const {
  if (!results::has_figures(prediction)) return false;
  const Layout& layout = prediction.layout;
  const Peaks& peaks = prediction.peaks;
  bool any_short = false;
  const auto is_short = [&](Peak Peaks::* resource, FailureKind kind) {
    const bool lacks = (prediction.failure && prediction.failure->kind == kind) ||
                       spare_share(prediction, resource) < goal_.wanted_margin();
    any_short = any_short || lacks;
    return lacks;
  };

  const bool container_short = sizes_overhead_ && is_short(&Peaks::container, FailureKind::container_killed);
  const auto held = [&](Use use) { return held_for(peaks.container, use); };
  const Bytes jvm = held(Use::jvm_native) - times(held(Use::heap), measured::kJvmNativePerHeapByte);
  const Bytes of_slots =
      peaks.container.bytes.value_or(0_B) - held(Use::jvm_native) - held(Use::heap) - held(Use::off_heap);
  needs.native_per_slot = raised(needs.native_per_slot, of_slots / layout.slots,
                                 container_short && jvm <= times(needs.jvm_native, kBlindGrowth));
  needs.jvm_native = std::max(needs.jvm_native, jvm);

  if (sizes_python_ && peaks.python.margin() && layout.python_worker_limit) {
    const bool python_short = is_short(&Peaks::python, FailureKind::python_oom);
    const Bytes mapped = *layout.python_worker_limit - (*peaks.python.limit - *peaks.python.bytes) / layout.slots;
    if (python_short || layout.slots == 1) needs.python_worker = raised(needs.python_worker, mapped, python_short);
  }

  const auto grow = [&](const char* key, Bytes setting, const Peak& peak) {
    const Bytes lack = with_margin(peak.bytes.value_or(0_B), goal_) - peak.limit.value_or(0_B);
    needs.driver[key] = to_spark_size(round_size_up(std::max(setting + lack, times(setting, kBlindGrowth))));
  };
  if (!goal_.keeps({"spark.driver.maxResultSize"}) && peaks.result.limit &&
      is_short(&Peaks::result, FailureKind::result_too_large))
    grow("spark.driver.maxResultSize", *peaks.result.limit, peaks.result);
  if (!local_ && !goal_.keeps({"spark.driver.memory", "spark.driver.memoryOverhead"}) &&
      is_short(&Peaks::driver, FailureKind::driver_oom)) {
    const bool outside = held_for(peaks.driver, Use::python) > 0_B;
    grow(outside ? "spark.driver.memoryOverhead" : "spark.driver.memory",
         outside ? layout.driver_granted - layout.driver_heap : layout.driver_heap, peaks.driver);
  }
  return any_short;
}

}  // namespace spillway::planning
