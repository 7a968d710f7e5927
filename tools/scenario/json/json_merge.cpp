#include <fmt/format.h>

#include "model/config/units.h"
#include "tools/scenario/json/json.h"

namespace spillway::scenario {
namespace {

/// The members of `change` by what they change: a key of an object, or a position in an array.
std::map<std::string, Json> changes_to_children(Json base, Json change) {
  std::map<std::string, Json> changes;
  for (const Json member : change.members()) {
    const std::int64_t at = base.is(JsonKind::array) ? whole_text_as<std::int64_t>(member.key()).value_or(-1) : -1;
    const bool added = changes.emplace(at >= 0 ? std::to_string(at) : std::string{member.key()}, member).second;
    if (base.is(JsonKind::array) && (!added || at < 0 || at >= std::ssize(base.elements()))) {
      member.fail(fmt::format("this is not a position in a list of {}", base.size()),
                  "count from 0, or write the whole list");
    }
  }
  return changes;
}

bool replaces(Json change, Json base) {
  if (!change.is(JsonKind::object)) return true;
  const bool names_positions = change.size() == 0 || whole_text_as<std::int64_t>(change.members().front().key());
  return !base.is(JsonKind::object) && !(base.is(JsonKind::array) && names_positions);
}

}  // namespace

/// Recurses no deeper than the documents nest.
Json JsonDocument::merged(Json base, const std::map<const JsonNode*, Json>& changes, std::optional<Json> change) {
  if (const auto own = changes.find(base.node_); own != changes.end()) change = own->second;
  if (change && replaces(*change, base)) return *change;
  if (!change && base.size() == 0) return base;
  auto unused = change ? changes_to_children(base, *change) : std::map<std::string, Json>{};
  JsonNode& copy = store_->nodes.emplace_back(*base.node_);
  copy.children.clear();
  for (std::size_t at = 0; at < base.size(); ++at) {
    const Json child = base.node_->children[at];
    const auto own = unused.extract(base.is(JsonKind::array) ? std::to_string(at) : std::string{child.key()});
    if (own && own.mapped().is(JsonKind::null)) continue;
    copy.children.push_back(merged(child, changes, own ? std::optional{own.mapped()} : std::nullopt));
  }
  for (const auto& [key, added] : unused) copy.children.push_back(added);
  return Json{&copy};
}

JsonDocument JsonDocument::merge(Json base, std::span<const Patch> patches) {
  std::map<const JsonNode*, Json> changes;
  for (const auto& [target, change] : patches) {
    if (!changes.emplace(target.node_, change).second) {
      change.fail("this changes what another entry already changes", "join the two entries");
    }
  }
  JsonDocument document;
  JsonNode& root = document.store_->nodes.emplace_back();
  root = *document.merged(base, changes, std::nullopt).node_;
  return document;
}

}  // namespace spillway::scenario
