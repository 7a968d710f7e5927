#include "tools/scenario/settings/config_tree.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <regex>

#include "model/config/input_error.h"
#include "model/config/spelling.h"

namespace spillway::scenario {
namespace {

constexpr std::size_t kMaxConfigBytes = std::size_t{1} << 20U;
constexpr int kMaxConfigDepth = 64;

[[noreturn]] void refuse_large_config(std::string_view what) {
  throw InputError{"", "", fmt::format("is {}", what), "give only the part that holds Spark's settings"};
}

class YamlCopier {
 public:
  // NOLINTNEXTLINE(misc-no-recursion): the depth is limited
  ConfigTree copy(const YAML::Node& node, int depth) {
    // An alias repeats its anchor, so a short text can describe a huge tree.
    constexpr std::size_t kMostBytes = 64 * kMaxConfigBytes;
    bytes_ += sizeof(ConfigTree) + (node.IsScalar() ? node.Scalar().size() : 0);
    if (bytes_ > kMostBytes) refuse_large_config("above the limit of 64 MiB once its aliases are expanded");
    if (depth > kMaxConfigDepth) refuse_large_config("nested deeper than the limit of 64");
    ConfigTree tree{.line = node.Mark().line + 1};
    if (node.IsScalar()) {
      tree.kind = ConfigTree::Kind::scalar;
      tree.text = node.Scalar();
    } else if (node.IsSequence()) {
      tree.kind = ConfigTree::Kind::list;
      for (const YAML::Node& item : node) tree.children.push_back(copy(item, depth + 1));
    } else if (node.IsMap()) {
      tree.kind = ConfigTree::Kind::map;
      for (const auto& member : node) {
        ConfigTree child = copy(member.second, depth + 1);
        child.key = copy(member.first, depth + 1).text;
        add_member(std::move(child), tree);
      }
    }
    return tree;
  }

 private:
  /// Later members win, so those of a merge key go first.
  static void add_member(ConfigTree child, ConfigTree& map) {
    if (child.key != "<<") return map.children.push_back(std::move(child));
    if (child.kind == ConfigTree::Kind::map) child = {.children = {child}};
    for (const ConfigTree& merged : child.children) {
      map.children.insert(map.children.begin(), merged.children.begin(), merged.children.end());
    }
  }

  std::size_t bytes_ = 0;
};

class ShorthandReader {
 public:
  explicit ShorthandReader(std::string_view text) : rest_{text} {}

  ConfigTree read() {
    ConfigTree tree = members(0);
    if (!rest_.empty()) refuse();
    return tree;
  }

 private:
  [[noreturn]] static void refuse() {
    throw InputError{"", "", "is neither JSON nor the AWS CLI's shorthand", "check its brackets and commas"};
  }

  bool take(char mark) {
    rest_ = trim(rest_);
    const bool found = rest_.starts_with(mark);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  std::string until(std::string_view marks) {
    const std::string_view text = rest_.substr(0, rest_.find_first_of(marks));
    rest_.remove_prefix(text.size());
    return std::string{text};
  }

  // NOLINTNEXTLINE(misc-no-recursion): the depth is limited
  ConfigTree members(int depth) {
    ConfigTree map{ConfigTree::Kind::map};
    do {
      std::string key{trim(until("=,]}"))};
      if (take('=')) {
        map.children.push_back(value(depth + 1));
        map.children.back().key = std::move(key);
      } else if (map.children.empty()) {
        refuse();
      } else {  // Key=a,b is a list without brackets
        ConfigTree& list = map.children.back();
        if (list.kind == ConfigTree::Kind::scalar) list = {ConfigTree::Kind::list, list.key, "", {list}};
        list.children.push_back({ConfigTree::Kind::scalar, "", std::move(key)});
      }
    } while (take(','));
    return map;
  }

  // NOLINTNEXTLINE(misc-no-recursion): the depth is limited
  ConfigTree value(int depth) {
    if (depth > kMaxConfigDepth) refuse_large_config("nested deeper than the limit of 64");
    ConfigTree tree{ConfigTree::Kind::scalar};
    if (take('{')) {
      tree = members(depth);
      if (!take('}')) refuse();
    } else if (take('[')) {
      tree.kind = ConfigTree::Kind::list;
      while (!take(']')) {
        if (!tree.children.empty() && !take(',')) refuse();
        tree.children.push_back(value(depth + 1));
      }
    } else if (const std::string quote{rest_.substr(0, 1)}; take('"') || take('\'')) {
      tree.text = until(quote);
      if (!take(quote.front())) refuse();
    } else {
      tree.text = trim(until(",]}"));
    }
    return tree;
  }

  std::string_view rest_;
};

}  // namespace

const ConfigTree* ConfigTree::find(std::string_view name) const {
  const ConfigTree* last = nullptr;
  for (const ConfigTree& child : children) {
    if (kind != Kind::map || child.key.size() != name.size() || to_lower(child.key) != to_lower(name)) continue;
    child.read = true;
    last = child.kind == Kind::null ? nullptr : &child;
  }
  return last;
}

const ConfigTree& ConfigTree::at(std::string_view name) const {
  thread_local const ConfigTree kNull;
  const ConfigTree* member = find(name);
  return member == nullptr ? kNull : *member;
}

std::string_view ConfigTree::text_of(std::string_view name) const { return trim(at(name).text); }

ConfigTree parse_yaml(std::string_view text) {
  if (text.size() > kMaxConfigBytes) refuse_large_config("larger than the limit of 1 MiB for JSON and YAML");
  // JSON escapes an emoji as two surrogates, which YAML refuses. No setting that is read holds one.
  static const std::regex kSurrogate{R"(\\u[dD][89a-fA-F][0-9a-fA-F]{2})"};
  const std::string yaml = std::regex_replace(std::string{text}, kSurrogate, "\\uFFFD");
  try {
    ConfigTree documents{ConfigTree::Kind::list};
    YamlCopier copier;
    for (const YAML::Node& document : YAML::LoadAll(yaml)) {
      documents.children.push_back(copier.copy(document, 0));
    }
    return documents;
  } catch (const YAML::Exception& error) {
    throw InputError{"", fmt::format("line {}", error.mark.line + 1), "this is not valid JSON or YAML",
                     text.find("{{") == std::string_view::npos ? "check its indentation, brackets and commas"
                                                               : "render the template first, as `helm template` does"};
  }
}

ConfigTree parse_shorthand(std::string_view text) { return ShorthandReader{text}.read(); }

}  // namespace spillway::scenario
