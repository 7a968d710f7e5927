#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/config/shape.h"

namespace spillway::scenario {

/// A kind of machine that may be rented. Its memory, cores and price are always present, and the price includes the
/// platform's fees.
struct NodeType {
  std::string name;
  Node node;
  std::optional<int> nodes;  ///< the most that can be had
  std::string currency;      ///< its sign or code, as the list has it; empty if it has none
  std::vector<std::string> unread_columns;
  friend bool operator==(const NodeType&, const NodeType&) = default;
};

/// A price list, as JSON or as CSV. Throws InputError with the file, the row, the column, the value and the fix.
std::vector<NodeType> read_node_types(const std::filesystem::path& path);
std::vector<NodeType> parse_node_types(std::string_view text, const std::string& source);

}  // namespace spillway::scenario
