#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace spillway {

/// Input that the user must correct. `what()` reads "source: key: problem", without the parts that are empty
/// and without the credentials of any address.
class InputError : public std::runtime_error {
 public:
  /// `source` is the file or flag, `problem` quotes the value found, and `fix` says what to write instead.
  InputError(std::string source, std::string key, std::string problem, std::string fix);
  InputError(std::string problem, std::string fix) : InputError{"", "", std::move(problem), std::move(fix)} {}

  /// The same error, blamed on `source` unless it names one already.
  [[nodiscard]] InputError in(const std::string& source) const;

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] const std::string& problem() const { return problem_; }
  [[nodiscard]] const std::string& fix() const { return fix_; }

 private:
  std::string source_;
  std::string key_;
  std::string problem_;
  std::string fix_;
};

/// The result of `read()`, whose InputError is blamed on `source` unless it names one already.
template <typename Read>
auto blaming(const std::string& source, const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw error.in(source);
  }
}

/// The result of `read()`, or nothing if it throws InputError.
auto unless_refused(const auto& read) -> std::optional<decltype(read())> try {
  return read();
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace spillway
