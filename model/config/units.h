#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/bytes.h"
#include "model/config/shape.h"

// Values as text. Every parser ignores letter case and surrounding blanks. It throws an InputError that names `key`
// and no source; the caller adds the file or flag with InputError::in.

namespace spillway {

/// Spark's grammar (JavaUtils.byteStringAs): a whole number, perhaps negative, and one of b, k, m, g, t, p or kb to pb.
/// A bare number counts `unit`s, and the result is cut to whole `unit`s. "1.5g" is refused with "1536m" offered.
Bytes parse_spark_size(std::string_view text, std::string_view key, Bytes unit = 1_B);

/// Spark's times, in seconds: a whole number and one of us, ms, s, m, min, h or d. A bare number is seconds.
double parse_spark_seconds(std::string_view text, std::string_view key);

/// Spillway's own sizes, all binary and never negative: "1.5g", "112 GB", "56 GiB", "64Gi". A bare number is bytes.
Bytes parse_size(std::string_view text, std::string_view key);

/// The same for a machine's memory or disk, which is at least 1 MiB.
Bytes parse_machine_size(std::string_view text, std::string_view key);
/// The bytes a second of "500m", "500 MB/s", "10 Gbps" or "10 Gbit/s".
Bytes parse_speed(std::string_view text, std::string_view key);

/// Spillway's own durations, in seconds: "30m", "1.5h", "1h 30m", "90 seconds". A bare number is seconds.
double parse_duration(std::string_view text, std::string_view key);

/// The std::int64_t or finite double that is the whole of `text`. It does not throw.
template <class Number>
std::optional<Number> whole_text_as(std::string_view text);

inline std::optional<std::int64_t> whole_number(std::string_view text) { return whole_text_as<std::int64_t>(text); }

std::int64_t parse_integer(std::string_view text, std::string_view key);
/// A finite number, such as "0.6" or "3e9".
double parse_number(std::string_view text, std::string_view key);
/// Whole numbers are read as such.
template <typename Number>
Number number_within(std::string_view text, std::string_view key, Number low, Number high);
/// 0.2 for "0.2" and for "20%". It does not throw.
std::optional<double> share_in(std::string_view text);
/// One above 0 and at most a billion.
double parse_positive(std::string_view text, std::string_view key);
/// Cores as Kubernetes counts them: "4", "1.5" or, in thousandths, "15890m". Above 0 and at most a million.
double parse_node_cores(std::string_view text, std::string_view key);
bool parse_bool(std::string_view text, std::string_view key);

/// The exact size in the largest unit that Spark's grammar allows, such as "1536m" or "33g".
std::string to_spark_size(Bytes bytes);

/// "3.5" or "3.5.1". A vendor's ending, as in "3.5.1-amzn-0" or "3.1.1.7.2.15", is dropped.
SparkVersion parse_spark_version(std::string_view text, std::string_view key);
std::string to_string(SparkVersion version);

/// The names that flags and files use, in the order of the enumerators.
std::vector<std::string_view> value_names(Platform);
inline std::vector<std::string_view> value_names(Manager) { return {"yarn", "kubernetes", "standalone", "local"}; }
inline std::vector<std::string_view> value_names(DeployMode) { return {"cluster", "client"}; }
inline std::vector<std::string_view> value_names(Language) { return {"jvm", "python", "r"}; }
inline std::vector<std::string_view> value_names(Collector) { return {"g1", "parallel", "serial", "z", "shenandoah"}; }

template <typename Value>
concept NamedValue = requires(Value value) { value_names(value); };

std::string to_string(NamedValue auto value) {
  return std::string{value_names(value).at(static_cast<std::size_t>(value))};
}

/// The position of `text` in `names`. It also takes what people type for them, such as k8s and pyspark.
std::size_t position_of_name(const std::vector<std::string_view>& names, std::string_view text, std::string_view key);

template <NamedValue Value>
Value parse_name(std::string_view text, std::string_view key) {
  return static_cast<Value>(position_of_name(value_names(Value{}), text, key));
}

/// What the value of spark.master says.
struct Master {
  Manager manager = Manager::yarn;
  std::string without_address;            ///< the same master, with no host, user or password
  std::optional<DeployMode> deploy_mode;  ///< from the old names yarn-client and yarn-cluster
  std::optional<int> threads;             ///< the N of local[N]; absent for local[*]
  int max_task_failures = 1;              ///< the F of local[N,F]
};

/// Absent for a master that Spark does not ship, for which parse_master throws.
std::optional<Master> recognize_master(std::string_view text);
Master parse_master(std::string_view text);

}  // namespace spillway
