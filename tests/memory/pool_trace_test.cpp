// Replays what Spark's own UnifiedMemoryManager answered; tests/spark/README.md gives the format.

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <utility>

#include "model/memory/block_store.h"
#include "tests/support/catch.h"

namespace spillway {
namespace {

template <typename Word>
Word next_word(std::istream& words) {
  Word word{};
  words >> word;
  return word;
}

Bytes next_bytes(std::istream& words) { return Bytes{next_word<std::int64_t>(words)}; }

MemoryMode next_mode(std::istream& words) {
  return next_word<std::string>(words) == "on" ? MemoryMode::on_heap : MemoryMode::off_heap;
}

BlockId next_block(std::istream& words) {
  BlockId id;
  id.kind = next_word<char>(words) == 'c' ? BlockId::Kind::cache : BlockId::Kind::broadcast_value;
  id.dataset = next_word<std::size_t>(words);
  words.ignore();
  id.partition = next_word<std::int32_t>(words);
  return id;
}

/// Answers a trace's requests in the trace's own words.
class TraceReplay {
 public:
  /// Reads the sizes of the pools.
  explicit TraceReplay(std::istream& trace)
      : store_{next_bytes(trace), next_bytes(trace), next_bytes(trace), next_bytes(trace)} {}

  std::string answer(const std::string& request) {
    std::istringstream words{request};
    const auto verb = next_word<std::string>(words);
    const bool by_task = verb == "acquire" || verb == "release" || verb == "end";
    std::string text =
        by_task ? for_task(verb, next_word<int>(words), words) : for_block(verb, next_block(words), words);
    for (const Block& block : std::exchange(store_.evictions, {})) {
      text += fmt::format(" {}{}.{}", block.id.cache() ? 'c' : 'b', block.id.dataset, block.id.partition);
    }
    return text;
  }

 private:
  std::string for_task(const std::string& verb, int task, std::istream& words) {
    if (verb == "end") {
      const Bytes held = release_all(task, MemoryMode::on_heap) + release_all(task, MemoryMode::off_heap);
      return std::to_string(held.count()) + state(MemoryMode::on_heap) + state(MemoryMode::off_heap);
    }
    const MemoryMode mode = next_mode(words);
    TaskShare& share = shares_[{task, mode}];
    if (verb == "release") {
      store_.pool(mode).release_execution(share, next_bytes(words));
      return "ok" + state(mode);
    }
    const auto grant = store_.pool(mode).acquire_execution(share, next_bytes(words));
    return (grant ? std::to_string(grant->count()) : "wait") + state(mode);
  }

  std::string for_block(const std::string& verb, const BlockId& id, std::istream& words) {
    bool done = true;
    if (verb == "store") {
      modes_[id] = next_mode(words);
      done = store_.put_in_memory({.id = id, .size = next_bytes(words), .disk_size = 0_B, .mode = modes_[id]});
    } else if (verb == "lock") {
      done = store_.lock(id);
    } else if (verb == "unlock") {
      store_.unlock(id);
    } else {
      store_.remove(id);
    }
    return (done ? "ok" : "refused") + state(modes_.at(id));
  }

  Bytes release_all(int task, MemoryMode mode) {
    TaskShare& share = shares_[{task, mode}];
    const Bytes held = share.held;
    store_.pool(mode).release_execution(share, held);
    return held;
  }

  [[nodiscard]] std::string state(MemoryMode mode) const {
    const UnifiedPool& pool = store_.pool(mode);
    return fmt::format(" {} {} {} {}", pool.execution_size().count(), pool.execution_used().count(),
                       pool.storage_size().count(), pool.storage_used().count());
  }

  BlockStore store_;
  std::map<std::pair<int, MemoryMode>, TaskShare> shares_;
  std::map<BlockId, MemoryMode> modes_;
};

/// Returns the number of requests.
int replay_trace(const std::filesystem::path& file) {
  std::ifstream trace{file};
  REQUIRE(next_word<std::string>(trace) == "spark");
  const auto version = next_word<std::string>(trace);
  TraceReplay replay{trace};

  int requests = 0;
  for (std::string line; std::getline(trace >> std::ws, line); ++requests) {
    INFO(file.string() << ", line " << requests + 2 << ", from Spark " << version);
    const std::string request = line.substr(0, line.find(" = "));
    REQUIRE(request + " = " + replay.answer(request) == line);
  }
  return requests;
}

}  // namespace

TEST_CASE("every grant, wait, eviction and pool size is the one that Spark gave", "[pool-trace]") {
  int requests = 0;
  for (const auto& file : std::filesystem::directory_iterator{"tests/spark/pool_traces"}) {
    requests += replay_trace(file.path());
  }
  CHECK(requests >= 10'000);
}

}  // namespace spillway
