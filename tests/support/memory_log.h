#pragma once

#include <memory>
#include <string_view>

#include "model/config/input_error.h"
#include "tools/eventlog/read_log.h"
#include "tools/eventlog/unpack/stream.h"

namespace spillway::eventlog {

/// `content` must outlive the stream.
inline std::unique_ptr<Stream> open_memory(std::string_view content) {
  struct MemoryStream final : Stream {
    explicit MemoryStream(std::string_view bytes) : rest{bytes}, size{size_of(bytes)} {}
    [[nodiscard]] std::optional<double> expected_size() const override { return size.real(); }
    std::string_view produce() override {
      const std::string_view piece = rest.substr(0, kChunkBytes);
      rest.remove_prefix(piece.size());
      return piece;
    }
    std::string_view rest;
    Bytes size;
  };
  return std::make_unique<MemoryStream>(content);
}

inline ObservedRun read_log_bytes(std::string_view content, const std::string& name, const ReadOptions& options = {}) {
  try {
    return read_packed_log(open_memory(content), options);
  } catch (const InputError& error) {
    throw error.in(name);
  }
}

}  // namespace spillway::eventlog
