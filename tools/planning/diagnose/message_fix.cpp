#include <fmt/format.h>

#include <algorithm>

#include "model/config/effective_cluster.h"
#include "model/config/platform.h"
#include "model/config/setting_reader.h"
#include "model/config/units.h"
#include "tools/planning/diagnose/fixes.h"
#include "tools/planning/sizing.h"

// A failure shows only the least that a job needs. Twice that is a choice, the same that a replay makes.
namespace spillway::planning {
namespace {

using symptoms::kLargestFigure;
using symptoms::Process;
using symptoms::Symptom;

constexpr const char* kDoubled = "The message does not say how much more was needed, so this doubles it.";

std::string twice(Bytes size, Bytes most = kMaxBytes / 16) {
  return to_spark_size(std::min(round_size_up(std::min(size, most) * 2), most));
}

/// The container of the symptom's process, as the settings give it.
struct Container {
  Bytes fixed;  ///< the heap and whatever else the overhead is added to
  Bytes granted;

  /// Another cluster may round by another step, and messages round to a tenth.
  [[nodiscard]] bool may_have(Bytes limit) const {
    return limit > fixed && limit <= granted + 1_GiB && limit >= granted - 1_GiB;
  }
};

Container container_of(const Symptom& symptom, const Layout& layout) {
  if (symptom.process == Process::driver) return {layout.driver_heap, layout.driver_granted};
  return {layout.container - layout.overhead, layout.granted};
}

/// The heap cannot pass -Xmx, so the rest of what the container used lay outside it.
MessageFix more_overhead(const Symptom& symptom, const MoveStart& from) {
  const bool driver = symptom.process == Process::driver;
  if (!(driver ? from.layout.driver_container_enforced : from.layout.container_enforced)) return {};
  const Container container = container_of(symptom, from.layout);
  const auto& [used, limit, wanted, tasks] = symptom.figures;
  Bytes had = container.granted - container.fixed;
  // A container that these settings do not describe has Spark's default overhead.
  if (limit) had = container.may_have(*limit) ? *limit - container.fixed : std::max(had, *limit / 11);
  if (limit && used > limit) had += *used - *limit;
  const Bytes refused = symptom.code == "python_memory" ? wanted.value_or(0_B) : 0_B;
  const results::Overrides conf{
      {driver ? "spark.driver.memoryOverhead" : kOverheadKey, twice(std::max(had, 384_MiB) + (refused / 2))}};
  if (container_of(symptom, compute_layout(with_overrides(from.shape, conf))).granted <= container.granted) return {};
  return {driver ? "more driver overhead" : "more overhead", conf,
          fmt::format("The {} beside the heap was not enough, and this is twice that{}.", to_string(had),
                      refused > 0_B ? ", plus the request that was refused" : "")};
}

MessageFix more_for_driver(const Symptom& symptom, const MoveStart& from, const SettingReader& settings,
                           Bytes for_files) {
  if (symptom.process == Process::application_master) {
    results::Overrides conf;
    for (const auto& [key, usual] :
         {std::pair{"spark.yarn.am.memory", 512_MiB}, {"spark.yarn.am.memoryOverhead", 384_MiB}})
      conf[key] = twice(settings.size(key).value_or(usual));
    return {"more memory for the application master", conf, kDoubled};
  }
  MessageFix fix = symptom.outside_heap ? more_overhead(symptom, from) : MessageFix{};
  const bool by_files = for_files > from.layout.driver_heap;
  if (symptom.outside_heap && !by_files) return fix;
  fix.name += fix.name.empty() ? "more driver heap" : " and heap";
  fix.conf["spark.driver.memory"] = twice(std::max(for_files, from.layout.driver_heap));
  if (!fix.basis.empty()) fix.basis += ' ';
  fix.basis += by_files ? "The heap is twice what the list of files is estimated to take." : kDoubled;
  return fix;
}

/// The stage stopped as soon as it passed the limit, so the tasks that had not ended have more to send.
MessageFix higher_result_limit(const symptoms::Figures& figures, const MoveStart& from, std::int64_t all_tasks) {
  const Bytes sent =
      std::max({figures.used.value_or(0_B), figures.limit.value_or(0_B), from.conf.driver.max_result_size});
  if (sent == 0_B) return {};
  Bytes limit = std::min(sent, kLargestFigure) * 2;
  std::string basis = "The message does not say how many tasks were still to end, so this doubles what was sent.";
  if (figures.used && figures.tasks > 0 && all_tasks >= figures.tasks) {
    const double each = sent.real() / static_cast<double>(*figures.tasks);
    limit = Bytes::checked(std::min(each * static_cast<double>(all_tasks) * 1.25, kLargestFigure.real()));
    basis = fmt::format("Each task sent {}, and the largest stage has {} tasks. This is their sum and a quarter more.",
                        to_string(Bytes::checked(each)), all_tasks);
  }
  results::Overrides conf{{"spark.driver.maxResultSize", to_spark_size(round_size_up(limit))}};
  if (from.layout.driver_heap < limit * 2) {
    conf["spark.driver.memory"] = twice(round_size_up(limit));
    basis += " The driver's heap is twice the limit, as results grow when they are unpacked.";
  }
  return {"a higher result limit", conf, basis};
}

MessageFix size_that_starts(const Symptom& symptom, const MoveStart& from) {
  const Bytes most = symptom.figures.limit.value_or(kMaxBytes);
  const bool driver = symptom.process == Process::driver;
  const auto request = driver ? &Layout::driver_container : &Layout::container;
  if (symptom.process == Process::application_master || from.layout.*request <= most) return {};
  const auto with_heap = [&](Bytes heap) {
    return results::Overrides{{driver ? "spark.driver.memory" : "spark.executor.memory", to_spark_size(heap)}};
  };
  const Bytes heap = largest_size(0_B, most, std::max(256_MiB, 1_GiB * (most / 64_GiB)), [&](Bytes size) {
    return compute_layout(with_overrides(from.shape, with_heap(size))).*request <= most;
  });
  return {"a container that the cluster accepts", heap > 0_B ? with_heap(heap) : results::Overrides{},
          fmt::format("This is the largest heap that fits {} with its overhead.", to_string(most))};
}

/// The one setting that a message names or that explains it, if there is one.
MessageFix fix_of_setting(const Symptom& symptom, const MoveStart& from, const SettingReader& settings) {
  const Bytes wanted = symptom.figures.wanted.value_or(0_B);
  if (symptom.code == "fetch_threshold") {
    const Bytes size = round_size_up(std::min(symptom.figures.limit.value_or(from.layout.heap) / 2, 200_MiB));
    return {"a lower fetch threshold",
            {{"spark.network.maxRemoteBlockSizeFetchToMem", to_spark_size(size)}},
            "Larger blocks are then fetched to disk, as they are above 200 MiB by default."};
  }
  if (symptom.code == "page_table") {
    // A page is a power of two, less an array's header.
    const Bytes page = 1_MiB * ((from.layout.page * 4 + 1_MiB - 1_B) / 1_MiB);
    return {"larger pages",
            {{"spark.buffer.pageSize", to_spark_size(page)}},
            "With pages four times as large, the page table holds four times as much."};
  }
  if (symptom.code == "state_store_cache") {
    const Bytes cache = from.conf.state.rocksdb_limit.value_or(500_MiB);
    return {"a larger RocksDB cache",
            {{kRocksDbLimitKey, std::to_string(std::min(cache * 2 / 1_MiB, kIntMax))},
             {kOverheadKey, to_spark_size(round_size_up(from.layout.overhead + cache))}},
            "This doubles the cache, and adds as much to the overhead, in which it lies."};
  }
  // These two cannot pass 2 GiB.
  if (const char* key = "spark.kryoserializer.buffer.max";
      symptom.code == "kryo_buffer" && settings.size(key) < 2047_MiB)
    return {"a larger Kryo buffer", {{key, twice(settings.size(key).value_or(64_MiB) + wanted, 2047_MiB)}}, kDoubled};
  if (const char* key = "spark.rpc.message.maxSize"; symptom.code == "rpc_message" && settings.integer(key) < 2047) {
    const Bytes task = std::max(1_MiB * settings.integer(key).value_or(128), wanted);
    return {"a larger message limit",
            {{key, std::to_string(std::min(task * 2, 2047_MiB) / 1_MiB)}},
            "This is twice the task's size."};
  }
  if (symptom.code != "hash_relation") return {};
  results::Overrides undone;
  if (const char* key = "spark.sql.join.preferSortMergeJoin"; settings.flag(key) == false) undone[key] = "true";
  if (const char* key = "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold"; settings.size(key) > 0_B)
    undone[key] = "0";
  return {"sort-merge joins", undone, "A sort-merge join can spill. Remove any shuffle_hash hint too."};
}

/// A task's share must hold at least the request that was refused.
MessageFix larger_pool(const MoveStart& from, Bytes wanted) {
  const double shares = std::max(wanted.real() / std::max(from.layout.task_max, 1_MiB).real(), 1.0);
  const bool off_heap = from.layout.off_heap > 0_B;
  const double size =
      std::min((off_heap ? from.layout.off_heap : from.layout.heap).real() * shares, kLargestFigure.real());
  return {off_heap ? "more off-heap memory" : "more heap",
          {{std::string{off_heap ? kOffHeapKey : heap_key(from.shape)}, twice(Bytes::checked(size))}},
          shares > 1 ? "A task's share is then twice the request that was refused." : kDoubled};
}

}  // namespace

std::vector<MessageFix> fixes_from_message(const Symptom& symptom, Problem kind, const Shape& shape, std::int64_t tasks,
                                           Bytes heap_for_files) {
  using enum FailureKind;
  if (symptom.code == symptoms::kVirtualMemoryKill || symptom.code == "array_size") return {};
  const Workload unknown_job;
  const MoveStart from{unknown_job, shape};
  const Layout& layout = from.layout;
  const SettingReader settings{effective_settings(shape), shape.cluster.spark};
  const Bytes wanted = symptom.figures.wanted.value_or(0_B);
  // Without a limit of their own, Python workers take from the container.
  if (kind == python_oom && !layout.python_worker_limit) kind = container_killed;

  std::vector<MessageFix> fixes;
  const auto add = [&](MessageFix fix) {
    if (!fix.conf.empty() && !compute_layout(with_overrides(shape, fix.conf)).cannot_start)
      fixes.push_back(std::move(fix));
  };
  // The second step of a remedy, which is a factor of four, or half the cores.
  const auto add_remedy = [&](bool applies, const char* name, const char* basis) {
    const Steps steps = applies ? steps_of(name, from) : Steps{};
    if (!steps.empty()) add({name, steps[steps.size() > 1 ? 1 : 0], basis});
  };
  add(fix_of_setting(symptom, from, settings));
  if (symptom.code == "request_refused") add(size_that_starts(symptom, from));
  const PartitioningConf& joins = from.conf.partitioning;
  const bool of_broadcast = symptom.code.starts_with("broadcast_") && symptom.code != "broadcast_table";
  add_remedy(of_broadcast && (joins.broadcast_threshold >= 0_B || joins.adaptive_broadcast_threshold >= 0_B),
             "no broadcast joins", "Spark then shuffles both sides, unless a hint asks for the broadcast.");
  add_remedy(symptom.code == "column_batch", "smaller reader batches", "A batch then holds a quarter of the rows.");
  add_remedy(symptom.code == "arrow_buffer", "smaller Arrow batches", "A batch then holds a quarter of the rows.");
  if (kind == container_killed) add(more_overhead(symptom, from));
  if (kind == driver_oom) add(more_for_driver(symptom, from, settings, heap_for_files));
  if (kind == result_too_large) add(higher_result_limit(symptom.figures, from, tasks));
  if (kind == heap_oom) add({"more heap", {{std::string{heap_key(shape)}, twice(layout.heap)}}, kDoubled});
  if (kind == python_oom) {
    const Bytes had = *layout.python_worker_limit;
    const Bytes each = had + std::max(had, wanted);
    const Bytes all =
        round_size_up(std::min(each, kLargestFigure) * settings.integer("spark.executor.cores").value_or(1));
    add({"more Python memory",
         {{kPysparkKey, to_spark_size(all)}},
         fmt::format("Each worker had {} and now has {}.", to_string(had), to_string(each))});
  }
  const PlatformRules& platform = rules_in_force(effective_cluster(shape));
  if (kind == disk_full && layout.worker_disk && layout.worker_disk < platform.largest_disk)
    add({"a larger disk",
         {{std::string{platform.disk_key}, twice(*layout.worker_disk, platform.largest_disk)}},
         kDoubled});
  const bool of_task_size = symptom.code == "page_table" || symptom.code == "page_size" || symptom.code == "block_size";
  const char* quartered =
      "Each task after a shuffle gets a quarter of the data, unless one key is the cause or the job fixes the count.";
  add_remedy(of_task_size || kind == execution_oom, "more partitions", quartered);
  if (kind == execution_oom) add(larger_pool(from, wanted));
  add_remedy(kind == container_killed || kind == heap_oom || kind == execution_oom, "fewer cores",
             "With about half as many tasks at once, each has twice the memory.");
  add_remedy(kind == heap_oom, "more partitions", quartered);
  add_remedy(kind == heap_oom, "smaller file splits", "Each task that reads files gets a quarter of the data.");
  return fixes;
}

void add_figure_findings(const Symptom& symptom, const Layout& layout, std::vector<results::Finding>& findings) {
  const auto& [used, limit, wanted, tasks] = symptom.figures;
  const Container container = container_of(symptom, layout);
  if (symptom.code == "yarn_physical_memory" && symptom.process != Process::application_master && limit &&
      !container.may_have(*limit)) {
    findings.push_back({"other_settings", std::nullopt,
                        fmt::format("The message's container had {}, but these settings give {}. Give those of the run "
                                    "that failed, with --submit.",
                                    to_string(*limit), to_string(container.granted))});
  }
  // A task that returns no rows still sends its metrics, which take a few KiB.
  if (used && tasks > 0 && *used / *tasks < 64_KiB) {
    findings.push_back({"many_tasks", symptom.stage,
                        fmt::format("Each of the {} tasks sent only {}, so their number is the cause, and the job may "
                                    "collect nothing. Fewer partitions also cure it.",
                                    *tasks, to_string(*used / *tasks))});
  }
}

}  // namespace spillway::planning
