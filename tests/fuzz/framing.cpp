#include "tests/fuzz/fuzz.h"
#include "tests/support/memory_log.h"

namespace spillway {
namespace {

std::string unpacked(std::string_view packed) {
  const auto stream = eventlog::decode(eventlog::Packing::SPILLWAY_FRAMING, eventlog::open_memory(packed), 64_MiB);
  std::string text;
  while (!stream->peek(1).empty()) text += stream->take();
  return text;
}

}  // namespace

/// Half of a stream gives a beginning of what the whole gives.
void fuzz(std::string_view input) { require(unpacked(input).starts_with(unpacked(input.substr(0, input.size() / 2)))); }

}  // namespace spillway
