#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <string>

namespace spillway {

/// An amount of memory or disk. Signed like Spark's Long, because `wanted - free` may be negative.
class Bytes {
 public:
  constexpr Bytes() = default;
  constexpr explicit Bytes(std::int64_t count) : count_{count} {}

  /// Rounds toward zero. Throws InputError beyond 1 EiB, so sizes computed from the user's numbers come through here.
  static Bytes checked(double count);

  [[nodiscard]] constexpr std::int64_t count() const { return count_; }
  [[nodiscard]] constexpr double real() const { return static_cast<double>(count_); }

  constexpr Bytes& operator+=(Bytes other) { return *this = *this + other; }
  constexpr Bytes& operator-=(Bytes other) { return *this = *this - other; }
  friend constexpr Bytes operator+(Bytes a, Bytes b) { return Bytes{a.count_ + b.count_}; }
  friend constexpr Bytes operator-(Bytes a, Bytes b) { return Bytes{a.count_ - b.count_}; }
  friend constexpr Bytes operator*(Bytes a, std::int64_t times) { return Bytes{a.count_ * times}; }
  friend constexpr Bytes operator/(Bytes a, std::int64_t parts) { return Bytes{a.count_ / parts}; }
  friend constexpr std::int64_t operator/(Bytes a, Bytes b) { return a.count_ / b.count_; }
  friend constexpr auto operator<=>(Bytes, Bytes) = default;

 private:
  std::int64_t count_ = 0;
};

constexpr Bytes operator""_B(unsigned long long n) { return Bytes{static_cast<std::int64_t>(n)}; }
constexpr Bytes operator""_KiB(unsigned long long n) { return Bytes{static_cast<std::int64_t>(n << 10U)}; }
constexpr Bytes operator""_MiB(unsigned long long n) { return Bytes{static_cast<std::int64_t>(n << 20U)}; }
constexpr Bytes operator""_GiB(unsigned long long n) { return Bytes{static_cast<std::int64_t>(n << 30U)}; }

/// The largest size that any input or total may reach: 1 EiB.
inline constexpr Bytes kMaxBytes{std::int64_t{1} << 60};

constexpr Bytes align_down(Bytes size, Bytes step) { return step * (size / step); }
constexpr Bytes align_up(Bytes size, Bytes step) { return align_down(size + step - 1_B, step); }

/// The largest multiple of `step` above `from` and up to `most` that `fits`, as all smaller ones must; else `from`.
Bytes largest_size(Bytes from, Bytes most, Bytes step, const std::function<bool(Bytes)>& fits);

/// Three significant digits in a binary unit, such as "1.50 GiB".
std::string to_string(Bytes bytes);

// Arithmetic on sizes that follow the user's numbers. Each throws InputError beyond 1 EiB.

inline Bytes share_of(Bytes bytes, double share) {
  const double part = bytes.real() * share;
  return part >= 0 && part <= kMaxBytes.real() ? Bytes{static_cast<std::int64_t>(part)} : Bytes::checked(part);
}

inline Bytes checked_sum(Bytes a, Bytes b) {
  const Bytes sum = a + b;
  return sum <= kMaxBytes ? sum : Bytes::checked(2 * kMaxBytes.real());
}

/// The size of `count` things of `each` bytes.
inline Bytes size_of(std::int64_t count, double each) { return share_of(Bytes{count}, each); }

}  // namespace spillway
