#include "model/config/setting_reader.h"

#include <fmt/format.h>

#include <stdexcept>

#include "model/config/input_error.h"
#include "model/config/spark_conf.h"
#include "model/config/spelling.h"
#include "model/config/units.h"

namespace spillway {
namespace {

void require_value(bool holds, const KnownSetting& setting, std::string_view text, std::string_view range,
                   std::string_view fix) {
  if (holds) return;
  throw InputError{"", std::string{setting.key}, fmt::format("{} is not {}", quote(text), range), std::string{fix}};
}

const KnownSetting& setting_named(std::string_view key) {
  const KnownSetting* setting = find_setting(key);
  if (setting == nullptr) throw std::logic_error{fmt::format("{} is missing from known_settings()", key)};
  return *setting;
}

}  // namespace

Bytes size_value(const KnownSetting& setting, std::string_view text) {
  using enum ValueType;
  if (setting.type == long_whole) return Bytes::checked(static_cast<double>(integer_value(setting, text)));
  const Bytes size = parse_spark_size(text, setting.key, unit_of(setting.type));
  if (setting.type == positive_bytes || setting.type == kib) {
    require_value(size > 0_B, setting, text, "a size above 0", "write a size such as 16m");
  }
  require_value(size >= 0_B || setting.type == signed_bytes, setting, text, "a size of 0 or more", "drop the sign");
  return size;
}

std::int64_t integer_value(const KnownSetting& setting, std::string_view text) {
  using enum ValueType;
  // Databricks picks the count at run time, starting from Spark's default.
  if (setting.type == partitions && to_lower(trim(text)) == "auto") return PartitioningConf{}.shuffle_partitions;
  const std::int64_t value = parse_integer(text, setting.key);
  if (setting.type == count || setting.type == partitions) {
    require_value(value >= 1, setting, text, "1 or more", "write a whole number above 0");
  }
  require_value(value >= 0 || setting.type == integer, setting, text, "0 or more", "drop the sign");
  require_value(setting.type == long_whole || (value <= kIntMax && value >= -kIntMax - 1), setting, text,
                "within the range of Spark's Int", "write at most 2147483647");
  return value;
}

double number_value(const KnownSetting& setting, std::string_view text) {
  using enum ValueType;
  if (setting.type == flag) return parse_bool(text, setting.key) ? 1 : 0;
  if (is_size(setting.type)) return size_value(setting, text).real();
  if (is_whole_number(setting.type)) return static_cast<double>(integer_value(setting, text));
  const double value = setting.type == seconds ? parse_spark_seconds(text, setting.key)
                       : setting.type == cpu   ? parse_cores(text, setting.key)
                                               : parse_number(text, setting.key);
  constexpr std::string_view kFractionFix = "write a fraction, such as 0.6 for 60%";
  if (setting.type == fraction) {
    require_value(value > 0 && value <= 1, setting, text, "above 0 and at most 1", kFractionFix);
  } else if (setting.type == share) {
    require_value(value >= 0 && value <= 1, setting, text, "from 0 to 1", kFractionFix);
  } else if (setting.type == factor || setting.type == cpu) {
    require_value(value > 0, setting, text, "above 0", "write a number above 0");
  } else if (setting.type != number) {
    require_value(value >= 0, setting, text, "0 or more", "drop the sign");
  }
  return value;
}

std::optional<std::string_view> SettingReader::text(std::string_view key) const {
  const auto found = settings_.find(key);
  if (found == settings_.end() || version_ < setting_named(key).since) return std::nullopt;
  return trim(found->second);
}

std::optional<bool> SettingReader::flag(std::string_view key) const {
  const auto value = text(key);
  return value ? std::optional{parse_bool(*value, key)} : std::nullopt;
}

std::optional<int> SettingReader::integer(std::string_view key) const {
  const auto value = text(key);
  return value ? std::optional{static_cast<int>(integer_value(setting_named(key), *value))} : std::nullopt;
}

std::optional<double> SettingReader::number(std::string_view key) const {
  const auto value = text(key);
  return value ? std::optional{number_value(setting_named(key), *value)} : std::nullopt;
}

std::optional<Bytes> SettingReader::size(std::string_view key) const {
  const auto value = text(key);
  return value ? std::optional{size_value(setting_named(key), *value)} : std::nullopt;
}

}  // namespace spillway
