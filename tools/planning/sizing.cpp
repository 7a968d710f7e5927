#include "tools/planning/sizing.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/config/effective_cluster.h"
#include "model/config/platform.h"
#include "model/config/setting_reader.h"
#include "model/config/spark_conf.h"
#include "model/config/units.h"

namespace spillway::planning {

Sizing with_slots_each(const Layout& layout, int slots) {
  const std::int64_t executors = ((std::int64_t{layout.executors_requested} * layout.slots) + slots - 1) / slots;
  return {.cores = slots * (layout.cores / layout.slots),
          .executors = results::only_if(layout.executors_requested < kMaxExecutors,
                                        static_cast<int>(std::min<std::int64_t>(executors, kMaxExecutors - 1)))};
}

std::string_view heap_key(const Shape& shape) {
  return effective_cluster(shape).manager == Manager::local ? "spark.driver.memory" : "spark.executor.memory";
}

results::Overrides sizing_overrides(const Shape& shape, const Sizing& sizing) {
  const Cluster cluster = effective_cluster(shape);
  results::Overrides conf;
  if (sizing.heap) conf[std::string{heap_key(shape)}] = to_spark_size(*sizing.heap);
  if (cluster.manager == Manager::local) {
    const int failures = resolve_conf(shape).scheduling.max_task_failures;
    const std::string retries = failures > 1 ? fmt::format(",{}", failures) : "";
    if (sizing.cores) conf["spark.master"] = fmt::format("local[{}{}]", *sizing.cores, retries);
    return conf;
  }
  if (sizing.cores) conf["spark.executor.cores"] = std::to_string(*sizing.cores);
  if (!sizing.cores && !sizing.executors) return conf;

  const SettingReader settings{effective_settings(shape), cluster.spark};
  const bool dynamic = settings.flag("spark.dynamicAllocation.enabled").value_or(false);
  if (const auto count = sizing.executors) {
    conf[dynamic ? kMaxExecutorsKey : "spark.executor.instances"] = std::to_string(*count);
    // Spark refuses to start with more executors than its own ceiling.
    for (const char* key : {"spark.dynamicAllocation.minExecutors", "spark.dynamicAllocation.initialExecutors",
                            "spark.executor.instances"}) {
      if (dynamic && settings.integer(key) > *count) conf[key] = std::to_string(*count);
    }
  }
  if (cluster.manager == Manager::standalone && !platform_in_force(cluster) &&
      (settings.text("spark.cores.max") || (sizing.executors && !dynamic))) {
    const Layout layout = compute_layout(shape);
    const std::int64_t total =
        std::int64_t{sizing.executors.value_or(layout.executors_requested)} * sizing.cores.value_or(layout.cores);
    conf["spark.cores.max"] = std::to_string(std::clamp<std::int64_t>(total, 1, kIntMax));
  }
  return conf;
}

Bytes round_size_up(Bytes size) {
  Bytes step = 1_GiB;
  if (size <= 8_GiB) step = size <= 2_GiB ? 128_MiB : 512_MiB;
  return align_up(size, step);
}

}  // namespace spillway::planning
