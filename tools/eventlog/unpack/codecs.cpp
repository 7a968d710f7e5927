#include <fmt/format.h>
#include <lz4.h>
#include <snappy.h>
#include <xxhash.h>
#include <zstd.h>

#include <array>
#include <cstdint>
#include <new>

#include "model/config/input_error.h"
#include "tools/eventlog/unpack/stream.h"

#define ZLIB_CONST
#include <zlib.h>
extern "C" {
#include <lzf.h>
}

namespace spillway::eventlog {
namespace {

using namespace std::string_view_literals;

struct Magic {
  std::string_view bytes;
  Packing packing;
  std::size_t offset = 0;
};

constexpr std::string_view kLz4Magic = "LZ4Block";
constexpr std::string_view kSnappyMagic = "\x82SNAPPY\0"sv;
constexpr std::size_t kMagicSpan = 512;
constexpr std::array kMagics{
    Magic{"\x28\xb5\x2f\xfd", Packing::zstd},
    Magic{"\x50\x2a\x4d\x18", Packing::zstd},  // the skippable frame with which pzstd starts
    Magic{"\x1f\x8b", Packing::gzip},
    Magic{kLz4Magic, Packing::lz4},
    Magic{kSnappyMagic, Packing::snappy},
    Magic{"ZV\0"sv, Packing::lzf},
    Magic{"ZV\1", Packing::lzf},
    Magic{"PK\3\4", Packing::zip},
    Magic{kEmptyZipMagic, Packing::zip},
    Magic{"ustar\0"sv, Packing::tar, 257},
    Magic{"ustar  \0"sv, Packing::tar, 257},
    Magic{"\x04\x22\x4d\x18", Packing::foreign},  // the lz4 program
    Magic{"\3757zXZ", Packing::foreign},
    Magic{"BZh", Packing::foreign},
    Magic{"7z\xbc\xaf", Packing::foreign},
};

/// What every codec shares: the size limit and the report of damage.
class Decoder : public Stream {
 public:
  Decoder(std::string_view codec, std::unique_ptr<Stream> input, Bytes limit)
      : codec_{codec}, input_{std::move(input)}, limit_{limit} {}

  [[nodiscard]] std::optional<double> expected_size() const final {
    const auto packed = input_->expected_size();
    if (!packed || input_->position() == 0_B) return std::nullopt;
    return produced_.real() * *packed / input_->position().real();
  }

 protected:
  /// Takes some input and returns what that gives, which may be nothing yet. At the end it calls one of the next three.
  virtual std::string_view step() = 0;
  std::string_view finished() { return stop(""); }
  std::string_view cut_short() { return stop(fmt::format("its {} data is cut short", codec_)); }
  std::string_view corrupt() { return stop(fmt::format("its {} data is corrupt", codec_)); }

  Stream& input() { return *input_; }

  /// Passes a block and returns its payload, unless the input ends inside it.
  std::optional<std::string_view> take_block(std::size_t header, std::size_t payload) {
    const std::string_view block = input_->peek(header + payload);
    if (block.size() < header + payload) return std::nullopt;
    input_->skip(header + payload);
    return block.substr(header, payload);
  }

  char* room_for(std::size_t size) {
    if (output_.size() < size) output_.resize(size);
    return output_.data();
  }

 private:
  /// The ratio over this much output is taken to hold for the rest, so a bomb is refused without being unpacked.
  static constexpr Bytes kProjectAfter = 128_MiB;

  std::string_view produce() final {
    std::string_view piece;
    while (piece.empty() && !stopped_) piece = step();
    produced_ += size_of(piece);
    check_unpacked_size(produced_.real(), limit_);
    if (produced_ > kProjectAfter) check_unpacked_size(expected_size().value_or(0), limit_);
    return piece;
  }

  std::string_view stop(const std::string& damage) {
    stopped_ = true;
    mark_damaged(input_->damage().empty() ? damage : input_->damage());
    return {};
  }

  std::string_view codec_;
  std::unique_ptr<Stream> input_;
  std::string output_;
  Bytes limit_;
  Bytes produced_;
  bool stopped_ = false;
};

/// Spark closes a frame at every flush, so a log is many frames in a row.
class ZstdDecoder final : public Decoder {
 public:
  ZstdDecoder(std::unique_ptr<Stream> packed, Bytes limit) : Decoder{"zstd", std::move(packed), limit} {
    if (!context_) throw std::bad_alloc{};
  }

 private:
  std::string_view step() override {
    const std::string_view packed = input().peek(1);
    if (packed.empty() && between_frames_) return finished();
    ZSTD_inBuffer in{packed.data(), packed.size(), 0};
    ZSTD_outBuffer out{room_for(kChunkBytes), kChunkBytes, 0};
    const std::size_t hint = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(hint) != 0) return corrupt();
    input().skip(in.pos);
    between_frames_ = hint == 0;
    if (packed.empty() && out.pos == 0 && !between_frames_) return cut_short();
    return {room_for(kChunkBytes), out.pos};
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool between_frames_ = true;
};

/// Takes several members in a row, as `cat` makes them.
class GzipDecoder final : public Decoder {
 public:
  GzipDecoder(std::unique_ptr<Stream> packed, Bytes limit) : Decoder{"gzip", std::move(packed), limit} {
    constexpr int kGzipHeader = 16;
    if (inflateInit2(&state_, MAX_WBITS + kGzipHeader) != Z_OK) throw std::bad_alloc{};
  }
  ~GzipDecoder() override { inflateEnd(&state_); }

 private:
  std::string_view step() override {
    const std::string_view packed = input().peek(1);
    if (packed.empty() && between_members_) return finished();
    state_.next_in = reinterpret_cast<const Bytef*>(packed.data());
    state_.avail_in = static_cast<uInt>(packed.size());
    state_.next_out = reinterpret_cast<Bytef*>(room_for(kChunkBytes));
    state_.avail_out = static_cast<uInt>(kChunkBytes);
    const int status = inflate(&state_, Z_NO_FLUSH);
    input().skip(packed.size() - state_.avail_in);
    between_members_ = status == Z_STREAM_END;
    if (between_members_) {
      inflateReset(&state_);
    } else if (status == Z_BUF_ERROR) {
      cut_short();
    } else if (status != Z_OK) {
      corrupt();
    }
    return {room_for(kChunkBytes), kChunkBytes - state_.avail_out};
  }

  z_stream state_{};
  bool between_members_ = true;
};

/// The largest block of lz4-java. Snappy's framing sets no bound, and Spark's blocks are 32 KiB in both.
constexpr std::size_t kMaxBlock = std::size_t{32} << 20U;

std::size_t big_endian(std::string_view bytes) {
  std::size_t value = 0;
  for (const char byte : bytes) value = value << 8U | static_cast<unsigned char>(byte);
  return value;
}

std::size_t little_endian(std::string_view bytes) { return big_endian(std::string{bytes.rbegin(), bytes.rend()}); }

/// lz4-java's LZ4BlockOutputStream. A header is the magic, a method, and three little-endian numbers:
/// the payload's length, the original length and a checksum. An empty block ends a stream, and another may follow.
class Lz4Decoder final : public Decoder {
 public:
  using Decoder::Decoder;

 private:
  static constexpr std::size_t kHeader = 21;
  static constexpr std::size_t kStored = 1;
  static constexpr std::size_t kCompressed = 2;
  static constexpr std::uint32_t kChecksumSeed = 0x9747b28c;
  static constexpr std::uint32_t kChecksumMask = 0x0fffffff;

  std::string_view step() override {
    const std::string_view header = input().peek(kHeader);
    if (header.empty()) return finished();
    if (header.size() < kHeader) return cut_short();
    const std::size_t method = big_endian(header.substr(8, 1)) >> 4U;
    const std::size_t packed = little_endian(header.substr(9, 4));
    const std::size_t original = little_endian(header.substr(13, 4));
    const std::size_t checksum = little_endian(header.substr(17, 4));
    if (!header.starts_with(kLz4Magic) || packed > kMaxBlock || original > kMaxBlock) return corrupt();

    auto block = take_block(kHeader, packed);
    if (!block) return cut_short();
    if (packed == 0 && original == 0) return {};
    if (method == kCompressed) {
      char* out = room_for(original);
      const int size =
          LZ4_decompress_safe(block->data(), out, static_cast<int>(block->size()), static_cast<int>(original));
      if (size < 0) return corrupt();
      block = std::string_view{out, static_cast<std::size_t>(size)};
    } else if (method != kStored) {
      return corrupt();
    }
    if (block->size() != original) return corrupt();
    if ((XXH32(block->data(), original, kChecksumSeed) & kChecksumMask) != checksum) return corrupt();
    return *block;
  }
};

/// snappy-java's SnappyOutputStream: the magic and two versions, then blocks that each follow a big-endian length.
/// Where streams were joined, the magic stands in place of a length.
class SnappyDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

 private:
  static constexpr std::size_t kStreamHeader = 16;
  static constexpr std::size_t kLength = 4;

  std::string_view step() override {
    const std::string_view header = input().peek(kLength);
    if (header.empty()) return finished();
    if (header.size() < kLength) return cut_short();
    if (header.starts_with(kSnappyMagic.substr(0, kLength))) {
      return take_block(kStreamHeader, 0) ? std::string_view{} : cut_short();
    }
    const std::size_t packed = big_endian(header.substr(0, kLength));
    if (packed > kMaxBlock) return corrupt();

    const auto block = take_block(kLength, packed);
    if (!block) return cut_short();
    std::size_t original = 0;
    if (!snappy::GetUncompressedLength(block->data(), block->size(), &original) || original > kMaxBlock)
      return corrupt();
    char* out = room_for(original);
    if (!snappy::RawUncompress(block->data(), block->size(), out)) return corrupt();
    return {out, original};
  }
};

/// compress-lzf's LZFChunk: the magic, a type, the payload's big-endian length and, if compressed, the original's.
class LzfDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

 private:
  static constexpr std::size_t kStoredHeader = 5;
  static constexpr std::size_t kCompressedHeader = 7;

  std::string_view step() override {
    const std::string_view header = input().peek(kCompressedHeader);
    if (header.empty()) return finished();
    if (header.size() < kStoredHeader) return cut_short();
    if (!header.starts_with("ZV") || (header[2] != 0 && header[2] != 1)) return corrupt();
    const bool compressed = header[2] == 1;
    const std::size_t packed = big_endian(header.substr(3, 2));
    const std::size_t original = compressed ? big_endian(header.substr(kStoredHeader, 2)) : packed;

    const auto block = take_block(compressed ? kCompressedHeader : kStoredHeader, packed);
    if (!block) return cut_short();
    if (!compressed) return *block;
    // liblzf reads a first byte without looking at the length.
    if (packed == 0 || original == 0) return corrupt();
    char* out = room_for(original);
    const auto size =
        lzf_decompress(block->data(), static_cast<unsigned>(packed), out, static_cast<unsigned>(original));
    return size == original ? std::string_view{out, original} : corrupt();
  }
};

}  // namespace

Packing packing_of(Stream& stream) {
  const std::string_view head = stream.peek(kMagicSpan);
  for (const Magic& magic : kMagics) {
    if (head.size() > magic.offset && head.substr(magic.offset).starts_with(magic.bytes)) return magic.packing;
  }
  return Packing::none;
}

std::unique_ptr<Stream> decode(Packing codec, std::unique_ptr<Stream> input, Bytes limit) {
  if (codec == Packing::zstd) return std::make_unique<ZstdDecoder>(std::move(input), limit);
  if (codec == Packing::gzip) return std::make_unique<GzipDecoder>(std::move(input), limit);
  if (codec == Packing::lz4) return std::make_unique<Lz4Decoder>("lz4", std::move(input), limit);
  if (codec == Packing::snappy) return std::make_unique<SnappyDecoder>("snappy", std::move(input), limit);
  if (codec == Packing::lzf) return std::make_unique<LzfDecoder>("lzf", std::move(input), limit);
  throw InputError{"", "", "it is packed with xz, bzip2, 7-Zip or the lz4 program, which Spark does not use",
                   "unpack it, or pipe it in and give - as the input"};
}

}  // namespace spillway::eventlog
