#include "model/workload/operator.h"

namespace spillway {

OperatorTraits traits_of(const OperatorKind& kind) {
  return std::visit([](const auto& fields) { return fields.traits(); }, kind);
}

std::optional<OperatorIndex> blocked_input(const Operator& op, const OperatorTraits& traits) {
  return traits.blocks ? std::optional{first_input(op, traits)} : std::nullopt;
}

OperatorIndex beneath_sort(const std::vector<Operator>& operators, OperatorIndex index) {
  return is_any_of<Sort>(operators[index]) ? operators[index].inputs.front() : index;
}

}  // namespace spillway
