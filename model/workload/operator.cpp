#include "model/workload/operator.h"

#include <algorithm>
#include <array>
#include <utility>

namespace spillway {

OperatorTraits traits_of(const OperatorKind& kind) {
  return std::visit([](const auto& fields) { return fields.traits(); }, kind);
}

UncertainSizes uncertain_sizes(OperatorKind& kind) {
  return std::visit([](auto& fields) { return fields.uncertain_sizes(); }, kind);
}

std::span<const OperatorKind> all_operator_kinds() {
  static const auto kinds = []<std::size_t... Index>(std::index_sequence<Index...> /*all*/) {
    return std::array{OperatorKind{std::in_place_index<Index>}...};
  }(std::make_index_sequence<std::variant_size_v<OperatorKind>>{});
  return kinds;
}

std::optional<OperatorIndex> blocked_input(const Operator& op, const OperatorTraits& traits) {
  return traits.blocks ? std::optional{first_input(op, traits)} : std::nullopt;
}

OperatorIndex beneath_sort(const std::vector<Operator>& operators, OperatorIndex index) {
  return is_any_of<Sort>(operators[index]) ? operators[index].inputs.front() : index;
}

RequiredDistribution required_of_inputs(const OperatorTraits& traits, RequiredDistribution of_output) {
  if (traits.required != RequiredDistribution::unspecified) return traits.required;
  return traits.keeps_order ? of_output : std::min(of_output, RequiredDistribution::clustered);
}

}  // namespace spillway
