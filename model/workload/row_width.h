#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace spillway {

/// What a value of one Spark SQL type takes in an UnsafeRow.
struct ColumnSize {
  double variable_bytes = 0;  ///< beyond its 8-byte slot
  int element_bytes = 8;      ///< its slot inside an array
  bool assumed = false;       ///< `variable_bytes` rests on a default length
};

/// Reads a type as Spark prints it, in any letter case: `bigint`, `decimal(38,2)`, `struct<a:int,b:array<string>>`.
/// A number in brackets is a mean length: `string(20)`, `binary(300)`, `array<int>(50)`, `map<string,int>(3)`.
/// Absent for any other text.
std::optional<ColumnSize> column_size(std::string_view type);

/// The null bits and the slots of a row of `columns` fields.
double fixed_row_width(std::size_t columns);

/// The size of an UnsafeRow of these types. Throws InputError for one that is unknown.
double row_width(std::span<const std::string> types);

}  // namespace spillway
