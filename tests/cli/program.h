#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

// Drives the real program.
namespace spillway::testing {

using Words = std::vector<std::string>;

/// `words`, then `more`.
Words operator+(Words words, const Words& more);

/// Flags that keep a search to the size and number of executors, for a test that is not about the rest.
inline const Words kSearchOnlySizes{
    "--keep", "spark.sql.shuffle.partitions", "--keep", "spark.sql.adaptive.enabled",
    "--keep", "spark.memory.offHeap.size",    "--keep", "spark.dynamicAllocation.enabled"};

/// A parsed JSON value. Asking for a member or type that is not there throws.
class Value {
 public:
  static Value parse(const std::string& text);

  /// By a path such as "stages/0/spill/disk_bytes".
  Value operator[](const std::string& path) const;
  [[nodiscard]] std::vector<Value> items() const;
  [[nodiscard]] bool has(const std::string& key) const;
  [[nodiscard]] bool is_null() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] std::string text() const;
  /// As compact JSON, for comparing.
  [[nodiscard]] std::string dump() const;

 private:
  struct Node;
  explicit Value(std::shared_ptr<const Node> node) : node_{std::move(node)} {}
  std::shared_ptr<const Node> node_;
};

struct Finished {
  int exit_code = 0;  ///< 128 + N after signal N
  std::string out;
  std::string err;
};

struct Surroundings {
  Words environment;  ///< NAME=VALUE, beside the sanitizers' own variables
  std::string standard_input = "/dev/null";
  std::string standard_output;  ///< a path; empty: captured
  bool terminal = false;        ///< standard output is a terminal
};

Finished run_spillway(const Words& arguments, const Surroundings& surroundings = {});

/// Adds --json, and throws with the program's message unless it exits with 0.
Value spillway_json(const Words& arguments);

/// Sends SIGINT once the program has opened the named pipe `fifo`, which is among its arguments.
Finished interrupt_spillway(const Words& arguments, const std::string& fifo);

std::string file_text(const std::filesystem::path& path);

/// A temporary folder.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] std::string path(const std::string& name = {}) const { return (folder_ / name).string(); }
  /// Returns the file's path.
  [[nodiscard]] std::string write(const std::string& name, std::string_view content) const;
  /// What the folder holds, in order.
  [[nodiscard]] Words names() const;

 private:
  std::filesystem::path folder_;
};

}  // namespace spillway::testing
