#pragma once

#include <memory>
#include <string_view>

#include "model/config/input_error.h"
#include "tools/eventlog/read_log.h"
#include "tools/eventlog/unpack/stream.h"

namespace spillway::eventlog {

/// `content` must outlive the stream.
inline StreamPtr open_memory(std::string_view content) {
  const auto source = [rest = content](Stream& /*stream*/) mutable {
    const std::string_view piece = rest.substr(0, kChunkBytes);
    rest.remove_prefix(piece.size());
    return piece;
  };
  return std::make_shared<Stream>(source, size_of(content).real());
}

inline ObservedRun read_log_bytes(std::string_view content, const std::string& name, const ReadOptions& options = {}) {
  try {
    return read_packed_log(open_memory(content), options);
  } catch (const InputError& error) {
    throw error.in(name);
  }
}

}  // namespace spillway::eventlog
