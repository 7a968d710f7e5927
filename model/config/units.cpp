#include "model/config/units.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "model/config/input_error.h"
#include "model/config/spelling.h"

namespace spillway {
namespace {

constexpr std::string_view kSizeLetters = "bkmgtp";

[[noreturn]] void refuse_value(std::string_view key, std::string_view text, std::string_view problem, std::string fix) {
  throw InputError{"", printable(key), fmt::format("{} {}", quote(text), problem), std::move(fix)};
}

/// The bytes that `text` means to a person.
std::optional<double> lenient_size(std::string_view text, Bytes bare_unit) {
  static const RE2 kSize{R"(([-+]?[\d.]+(?:e[-+]?\d+)?)\s*(|b|bytes|[kmgtp]i?b?))"};
  double number = 0;
  std::string unit;
  if (!RE2::FullMatch(to_lower(trim(text)), kSize, &number, &unit)) return std::nullopt;
  return number * (unit.empty() ? bare_unit.real() : std::pow(1024, kSizeLetters.find(unit.front())));
}

/// The seconds that `text` means to a person. Only a lone number may go without a unit.
std::optional<double> lenient_seconds(std::string_view text) {
  static const RE2 kPart{R"(([\d.]+(?:e[-+]?\d+)?)\s*(us|ms|sec(?:ond)?s?|min(?:ute)?s?|h(?:ou)?rs?|days?|[smhd])\s*)"};
  static const std::map<std::string, double> kUnits{{"us", 1e-6}, {"ms", 1e-3}, {"s", 1},
                                                    {"m", 60},    {"h", 3600},  {"d", 86400}};
  if (const auto bare = whole_text_as<double>(text); bare >= 0) return bare;
  const std::string lower = to_lower(trim(text));
  re2::StringPiece rest{lower};
  double total = 0;
  std::string unit;
  for (double number = 0; RE2::Consume(&rest, kPart, &number, &unit);) {
    total += number * kUnits.at(kUnits.contains(unit) ? unit : unit.substr(0, 1));
  }
  return !lower.empty() && rest.empty() && std::isfinite(total) ? std::optional{total} : std::nullopt;
}

}  // namespace

template <class Number>
std::optional<Number> whole_text_as(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool whole = error == std::errc{} && end == text.data() + text.size();
  return whole && std::isfinite(static_cast<double>(number)) ? std::optional{number} : std::nullopt;
}

template std::optional<std::int64_t> whole_text_as(std::string_view text);
template std::optional<double> whole_text_as(std::string_view text);

Bytes parse_spark_size(std::string_view text, std::string_view key, Bytes unit) {
  static const RE2 kGrammar{R"((?i)-?\d+(b|[kmgtp]b?)?)"};
  text = trim(text);
  const auto size = lenient_size(text, unit);
  if (!size) refuse_value(key, text, "is not a size", "write a whole number and k, m, g or t, such as 4g");
  if (*size == 0x1p63 && text.starts_with("9223372036854775807")) return kMaxBytes;  // Spark's "no limit"
  if (std::abs(*size) > kMaxBytes.real()) refuse_value(key, text, "is above the limit of 1 EiB", "check the unit");
  if (RE2::FullMatch(text, kGrammar)) return unit * (Bytes::checked(*size) / unit);
  const double step = std::abs(*size) >= (16_MiB).real() ? (1_MiB).real() : unit.real();
  refuse_value(key, text,
               text.find('.') != std::string_view::npos
                   ? "is a fractional size, which Spark refuses"
                   : "is not in Spark's grammar: a whole number with b, k, m, g, t or p straight after it",
               "write " + to_spark_size(Bytes::checked(std::round(*size / step) * step)));
}

double parse_spark_seconds(std::string_view text, std::string_view key) {
  static const RE2 kGrammar{R"((?i)(-?)(\d{1,19}(?:us|ms|min|[smhd])?))"};
  std::string sign;
  std::string amount;
  if (RE2::FullMatch(trim(text), kGrammar, &sign, &amount))
    return parse_duration(amount, key) * (sign.empty() ? 1 : -1);
  const auto meant = lenient_seconds(text);
  if (!meant) refuse_value(key, text, "is not a time", "write a whole number and ms, s, m, h or d, such as 60s");
  refuse_value(key, text, "is not in Spark's grammar: a whole number with ms, s, m, h or d straight after it",
               *meant == std::floor(*meant) ? fmt::format("write {:.0f}s", *meant)
                                            : fmt::format("write {:.0f}ms", *meant * 1000));
}

Bytes parse_size(std::string_view text, std::string_view key) {
  const auto size = lenient_size(text, 1_B);
  if (!size) refuse_value(key, text, "is not a size", "write a number and a unit, such as 512m, 1.5g or 112 GiB");
  if (*size < 0) refuse_value(key, text, "is negative", "write a size of 0 or more");
  if (*size > kMaxBytes.real()) refuse_value(key, text, "is above the limit of 1 EiB", "check the unit");
  return Bytes::checked(*size);
}

Bytes parse_machine_size(std::string_view text, std::string_view key) {
  const Bytes size = parse_size(text, key);
  if (size < 1_MiB) refuse_value(key, text, "is only " + to_string(size), "add a unit, as in 112g");
  return size;
}

Bytes parse_speed(std::string_view text, std::string_view key) {
  const std::string fix = "write the bytes a second with a unit, as in 500m, or the bits, as in 10Gbps";
  double number = 0;
  std::string unit;
  if (!RE2::FullMatch(trim(text), R"((?i)([\d.]+)\s*([kmgt](?:bit|bits?/s|bps|i?b(?:/s)?|/s)?))", &number, &unit)) {
    refuse_value(key, text, "is not a speed", fix);
  }
  // A small b means bits in "Gbps" and in "Gb/s", but not in "gb/s", which is how Spark's users write sizes.
  const bool bits = RE2::FullMatch(unit, "(?i:.bit.*|.bps)|[A-Z]b/[sS]") && !unit.ends_with("Bps");
  const double speed =
      number * std::pow(bits ? 1000 : 1024, kSizeLetters.find(to_lower(unit).front())) / (bits ? 8 : 1);
  if (speed < (1_KiB).real() || speed > kMaxBytes.real())
    refuse_value(key, text, "is not between 1 KiB and 1 EiB a second", fix);
  return Bytes::checked(speed);
}

double parse_duration(std::string_view text, std::string_view key) {
  const auto seconds = lenient_seconds(text);
  if (!seconds) refuse_value(key, text, "is not a duration", "write a number and a unit, such as 90s, 30m or 1.5h");
  return *seconds;
}

std::int64_t parse_integer(std::string_view text, std::string_view key) {
  const auto number = whole_number(text);
  if (!number) refuse_value(key, text, "is not a whole number of up to 18 digits", "write digits only, such as 4");
  return *number;
}

double parse_number(std::string_view text, std::string_view key) {
  const auto number = whole_text_as<double>(text);
  if (!number) refuse_value(key, text, "is not a number", "write digits with a decimal point, such as 0.6");
  return *number;
}

template <typename Number>
Number number_within(std::string_view text, std::string_view key, Number low, Number high) {
  const auto number = std::is_integral_v<Number> ? Number(parse_integer(text, key)) : Number(parse_number(text, key));
  if (number >= low && number <= high) return number;
  refuse_value(
      key, text,
      number < low ? fmt::format("is below the limit of {}", low) : fmt::format("is above the limit of {}", high),
      fmt::format("write a number from {} to {}", low, high));
}

template std::int64_t number_within(std::string_view text, std::string_view key, std::int64_t low, std::int64_t high);
template double number_within(std::string_view text, std::string_view key, double low, double high);

std::optional<double> share_in(std::string_view text) {
  const bool percent = trim(text).ends_with('%');
  const auto number = whole_text_as<double>(percent ? text.substr(0, text.rfind('%')) : text);
  return number && percent ? *number / 100 : number;
}

double parse_positive(std::string_view text, std::string_view key) {
  if (const double number = parse_number(text, key); number > 0 && number <= 1e9) return number;
  refuse_value(key, text, "is not above 0 and at most a billion", "write a number such as 8 or 1.02");
}

double parse_node_cores(std::string_view text, std::string_view key) {
  text = trim(text);
  const bool thousandths = text.ends_with('m');
  const auto number = whole_text_as<double>(text.substr(0, text.size() - (thousandths ? 1 : 0)));
  if (!number) refuse_value(key, text, "is not a number of cores", "write one such as 15, or 15890m as kubectl does");
  const double cores = thousandths ? *number / 1000 : *number;
  if (cores > 0 && cores <= 1e6) return cores;
  refuse_value(key, text, "is not above 0 and at most 1,000,000", "write a number such as 15");
}

bool parse_bool(std::string_view text, std::string_view key) {
  const std::string word = to_lower(trim(text));
  if (word != "true" && word != "false") refuse_value(key, text, "is neither true nor false", "write true or false");
  return word == "true";
}

std::string to_spark_size(Bytes bytes) {
  std::int64_t count = bytes.count();
  if (count == 0 || count == -1) return std::to_string(count);
  std::size_t power = 0;
  for (; count % 1024 == 0 && power + 1 < kSizeLetters.size(); ++power) count /= 1024;
  return fmt::format("{}{}", count, kSizeLetters[power]);
}

SparkVersion parse_spark_version(std::string_view text, std::string_view key) {
  static const RE2 kVersion{R"(^([1-9])\.(\d{1,9})(?:\.(\d{1,9}))?)"};
  SparkVersion version;
  std::string patch;
  if (!RE2::PartialMatch(trim(text), kVersion, &version.feature, &version.update, &patch)) {
    refuse_value(key, text, "is not a Spark version", "write two or three parts, such as 3.5 or 4.1.2");
  }
  if (!patch.empty()) version.patch = std::stoi(patch);
  return version;
}

std::string to_string(SparkVersion version) {
  const std::string line = fmt::format("{}.{}", version.feature, version.update);
  return version.patch == SparkVersion{}.patch ? line : fmt::format("{}.{}", line, version.patch);
}

std::size_t position_of_name(const std::vector<std::string_view>& names, std::string_view text, std::string_view key) {
  static const Settings kOtherNames{{"k8s", "kubernetes"}, {"pyspark", "python"}, {"py", "python"},
                                    {"scala", "jvm"},      {"java", "jvm"},       {"sql", "jvm"},
                                    {"sparkr", "r"},       {"awsglue", "glue"}};
  const std::string typed = bare_letters(trim(text));
  auto found = std::ranges::find(names, typed, bare_letters);
  if (found == names.end() && kOtherNames.contains(typed)) found = std::ranges::find(names, kOtherNames.at(typed));
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  refuse_value(
      key, text, fmt::format("is not one of {}", fmt::join(names, ", ")),
      "write " + nearest_word(trim(text), names).value_or(fmt::format("one of them, such as {}", names.front())));
}

std::optional<Master> recognize_master(std::string_view text) {
  static const RE2 kLocal{R"(local(?:\[\s*(?:\*|([1-9]\d{0,8}))\s*(?:,\s*([1-9]\d{0,8})\s*)?\])?)"};
  const std::string url = to_lower(trim(text));
  if (url == "yarn") return Master{Manager::yarn, url};
  if (url == "yarn-client" || url == "yarn-cluster")
    return Master{Manager::yarn, url, parse_name<DeployMode>(url.substr(5), "")};
  if (url.starts_with("k8s://") || url == "k8s" || url == "kubernetes")
    return Master{Manager::kubernetes, "k8s://host"};
  if (url.starts_with("spark://") || url == "standalone" || url.starts_with("local-cluster[")) {
    return Master{Manager::standalone, "spark://host"};
  }
  std::string threads;
  std::string failures;
  if (!RE2::FullMatch(url, kLocal, &threads, &failures)) return std::nullopt;
  Master local{Manager::local, url};
  if (url == "local" || !threads.empty()) local.threads = threads.empty() ? 1 : std::stoi(threads);
  if (!failures.empty()) local.max_task_failures = std::stoi(failures);
  return local;
}

Master parse_master(std::string_view text) {
  if (auto master = recognize_master(text)) return *master;
  // An address may hold a password.
  const auto shown = text.substr(0, text.find_first_of(":@"));
  throw InputError{"", "spark.master", quote(shown) + " is not a master that Spillway models",
                   "write yarn, k8s://HOST, spark://HOST, local[N] or local[*]"};
}

}  // namespace spillway
