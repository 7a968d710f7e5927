#include "model/config/setting_reader.h"

#include <fmt/format.h>

#include <stdexcept>

#include "model/config/input_error.h"
#include "model/config/spark_conf.h"
#include "model/config/spelling.h"
#include "model/config/units.h"

namespace spillway {

double number_value(const KnownSetting& setting, std::string_view text) {
  using enum ValueType;
  const ValueType type = setting.type;
  if (type == flag) return parse_bool(text, setting.key) ? 1 : 0;
  if (type == cpu) return parse_node_cores(text, setting.key);
  // Databricks picks the count at run time, starting from Spark's default.
  if (type == partitions && to_lower(trim(text)) == "auto") return kShufflePartitions;
  const double value = is_size(type)           ? parse_spark_size(text, setting.key, unit_of(type)).real()
                       : is_whole_number(type) ? static_cast<double>(parse_integer(text, setting.key))
                       : type == seconds       ? parse_spark_seconds(text, setting.key)
                                               : parse_number(text, setting.key);
  const auto require = [&](bool holds, std::string_view range, const char* fix) {
    if (!holds) throw InputError{"", std::string{setting.key}, fmt::format("{} is not {}", quote(text), range), fix};
  };
  constexpr const char* kFractionFix = "write a fraction, such as 0.6 for 60%";
  if (type == fraction) require(value > 0 && value <= 1, "above 0 and at most 1", kFractionFix);
  if (type == share) require(value >= 0 && value <= 1, "from 0 to 1", kFractionFix);
  if (type == factor) require(value > 0, "above 0", "write a number above 0");
  if (type == positive_bytes || type == kib) require(value > 0, "a size above 0", "write a size such as 16m");
  if (type == count || type == partitions) require(value >= 1, "1 or more", "write a whole number above 0");
  if (type == capacity_bit) require(value >= 10 && value <= 30, "from 10 to 30", "write an exponent, such as 16");
  require(value >= 0 || type == integer || type == number || type == signed_bytes, "0 or more", "drop the sign");
  if (is_whole_number(type) && type != long_whole) {
    require(value <= kIntMax && value >= -kIntMax - 1, "within the range of Spark's Int", "write at most 2147483647");
  }
  return value;
}

std::optional<std::string_view> SettingReader::text(std::string_view key) const {
  if (!settings_ || !settings_->contains(key)) return std::nullopt;
  const KnownSetting* setting = find_setting(key);
  if (setting == nullptr) throw std::logic_error{fmt::format("{} is missing from known_settings()", key)};
  return version_ < setting->since ? std::nullopt : std::optional{trim(settings_->find(key)->second)};
}

std::optional<double> SettingReader::number(std::string_view key) const {
  const auto value = text(key);
  return value ? std::optional{number_value(*find_setting(key), *value)} : std::nullopt;
}

}  // namespace spillway
