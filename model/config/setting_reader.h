#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "model/config/settings_catalog.h"
#include "model/config/shape.h"

namespace spillway {

/// Any value but a text: a flag as 0 or 1, a size in bytes, a time in seconds, and a CPU quantity in cores.
/// Throws InputError if Spark would refuse it.
double number_value(const KnownSetting& setting, std::string_view text);

/// Typed access to effective settings. A key is absent when it is not set or this version of Spark would ignore it.
class SettingReader {
 public:
  SettingReader() = default;
  SettingReader(Settings settings, SparkVersion version)
      : settings_{std::make_shared<const Settings>(std::move(settings))}, version_{version} {}

  [[nodiscard]] std::optional<std::string_view> text(std::string_view key) const;
  [[nodiscard]] std::optional<double> number(std::string_view key) const;
  [[nodiscard]] std::optional<int> integer(std::string_view key) const { return std::optional<int>(number(key)); }
  [[nodiscard]] std::optional<bool> flag(std::string_view key) const {
    return text(key) ? std::optional{number(key) != 0} : std::nullopt;
  }
  [[nodiscard]] std::optional<Bytes> size(std::string_view key) const {
    return text(key) ? std::optional{Bytes::checked(*number(key))} : std::nullopt;
  }

  [[nodiscard]] bool at_least(int feature, int update, int patch = 0) const {
    return version_ >= SparkVersion{feature, update, patch};
  }

 private:
  std::shared_ptr<const Settings> settings_;
  SparkVersion version_;
};

/// The base of a struct whose members each declare a setting and take its value, as Spark's ConfigEntry objects do.
/// Without `settings` they have the defaults of Spark 3.5.
struct SettingGroup {
  using enum ValueType;

  SettingReader settings;
  /// Where known_settings() gathers the declarations. So that it sees all, none may stand under a condition.
  std::vector<KnownSetting>* declared = nullptr;

  template <typename Value>
  [[nodiscard]] std::optional<Value> stated(std::string_view key, ValueType type, SparkVersion since = kAlways) const {
    if (declared != nullptr) declared->push_back({key, type, since});
    if constexpr (std::is_same_v<Value, std::string_view>) {
      return settings.text(key);
    } else if constexpr (std::is_same_v<Value, Bytes>) {
      return settings.size(key);
    } else {
      return settings.text(key) ? std::optional{static_cast<Value>(*settings.number(key))} : std::nullopt;
    }
  }

  template <typename Value>
  [[nodiscard]] Value read(std::string_view key, ValueType type, Value fallback, SparkVersion since = kAlways) const {
    return stated<Value>(key, type, since).value_or(fallback);
  }
};

}  // namespace spillway
