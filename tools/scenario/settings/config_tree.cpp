#include <fmt/format.h>
#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include "model/config/input_error.h"
#include "model/config/spelling.h"
#include "tools/scenario/settings/readers.h"

namespace spillway::scenario {
namespace {

constexpr std::size_t kMaxConfigBytes = std::size_t{1} << 20U;
constexpr int kMaxConfigDepth = 64;

void require_small(bool holds, std::string_view otherwise) {
  if (!holds) throw InputError{fmt::format("is {}", otherwise), "give only the part that holds Spark's settings"};
}

/// An alias repeats its anchor, so a short text can describe a huge tree. `bytes` counts what has been copied.
// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
ConfigTree copy_yaml(const YAML::Node& node, const std::string& source, int depth, std::size_t& bytes) {
  using enum ConfigTree::Kind;
  ConfigTree tree{.text = std::string{trim(node.Scalar())}};
  tree.kind = node.IsScalar() ? scalar : node.IsSequence() ? list : node.IsMap() ? map : null;
  tree.place = fmt::format("{}: line {}", source, node.Mark().line + 1);
  bytes += sizeof(ConfigTree) + tree.text.size() + tree.place.size();
  require_small(bytes <= 64 * kMaxConfigBytes, "above the limit of 64 MiB once its aliases are expanded");
  require_small(depth <= kMaxConfigDepth, "nested deeper than the limit of 64");
  for (const auto& member : node) {
    ConfigTree child = copy_yaml(tree.kind == map ? member.second : YAML::Node{member}, source, depth + 1, bytes);
    if (tree.kind == map) child.key = copy_yaml(member.first, source, depth + 1, bytes).text;
    if (child.key != "<<") {
      tree.children.push_back(std::move(child));
      continue;
    }
    // Later members win, so those of a merge key go first.
    for (const ConfigTree& merged : child.kind == map ? std::vector<ConfigTree>{child} : child.children)
      tree.children.insert(tree.children.begin(), merged.children.begin(), merged.children.end());
  }
  return tree;
}

void require_shorthand(bool holds) {
  if (!holds) throw InputError{"is neither JSON nor the AWS CLI's shorthand", "check its brackets and commas"};
}

ConfigTree take_shorthand(re2::StringPiece& rest, int depth) {  // NOLINT(misc-no-recursion): the depth is limited
  using enum ConfigTree::Kind;
  static const RE2 kScalar{R"re("([^"]*)"|'([^']*)'|([^,\]}]*))re"};
  static const RE2 kKey{R"(\s*([^=,\]}]*?)\s*=)"};
  const auto take = [&](char mark) {
    rest = trim({rest.data(), rest.size()});
    const bool found = !rest.empty() && rest[0] == mark;
    rest.remove_prefix(found ? 1 : 0);
    return found;
  };
  require_small(depth <= kMaxConfigDepth, "nested deeper than the limit of 64");
  ConfigTree tree{take('{') ? map : take('[') ? list : scalar};
  if (std::string doubly, singly, bare; tree.kind == scalar && RE2::Consume(&rest, kScalar, &doubly, &singly, &bare)) {
    return {scalar, "", std::string{trim(doubly + singly + bare)}};
  }
  while (!take(tree.kind == map ? '}' : ']')) {
    require_shorthand(tree.children.empty() || take(','));
    ConfigTree* parent = &tree;
    std::string key;
    if (tree.kind == map && !RE2::Consume(&rest, kKey, &key)) {  // Key=a,b is a list without brackets
      require_shorthand(!tree.children.empty());
      parent = &tree.children.back();
      if (parent->kind == scalar) *parent = {list, parent->key, "", {*parent}};
    }
    parent->children.emplace_back(take_shorthand(rest, depth + 1)).key = key;
  }
  return tree;
}

}  // namespace

const ConfigTree& ConfigTree::operator[](std::string_view name) const {
  thread_local const ConfigTree kNull;
  const ConfigTree* last = &kNull;
  for (const ConfigTree& child : children) {
    if (child.key.size() != name.size() || to_lower(child.key) != to_lower(name)) continue;
    child.read = true;
    last = &child;
  }
  return *last;
}

ConfigTree parse_yaml(std::string_view text, const std::string& source) {
  require_small(text.size() <= kMaxConfigBytes, "larger than the limit of 1 MiB for JSON and YAML");
  // JSON escapes an emoji as two surrogates, which YAML refuses. No setting that is read holds one.
  std::string yaml{text};
  RE2::GlobalReplace(&yaml, R"(\\u[dD][89a-fA-F][[:xdigit:]]{2})", R"(\\uFFFD)");
  try {
    ConfigTree documents{ConfigTree::Kind::list};
    std::size_t bytes = 0;
    for (const YAML::Node& each : YAML::LoadAll(yaml)) documents.children.push_back(copy_yaml(each, source, 0, bytes));
    return documents;
  } catch (const YAML::Exception& error) {
    throw InputError{"", fmt::format("line {}", error.mark.line + 1), "this is not valid JSON or YAML",
                     text.find("{{") == std::string_view::npos ? "check its indentation, brackets and commas"
                                                               : "render the template first, as `helm template` does"};
  }
}

ConfigTree parse_shorthand(std::string_view text) {
  const std::string braced = fmt::format("{{{}}}", text);
  re2::StringPiece rest{braced};
  ConfigTree tree = take_shorthand(rest, 0);
  require_shorthand(rest.empty());
  return tree;
}

}  // namespace spillway::scenario
