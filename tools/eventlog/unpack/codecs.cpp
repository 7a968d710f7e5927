#include <fmt/format.h>
#include <lz4.h>
#include <snappy.h>
#include <xxhash.h>
#include <zstd.h>

#include <algorithm>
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

/// The largest block of lz4-java. Snappy's framing sets no bound, and Spark's blocks are 32 KiB in both.
constexpr std::size_t kMaxBlock = std::size_t{32} << 20U;

void require_intact(bool intact) {
  if (!intact) throw Damaged{"corrupt"};
}

std::size_t big_endian(std::string_view bytes) {
  std::size_t value = 0;
  for (const char byte : bytes) value = value << 8U | static_cast<unsigned char>(byte);
  return value;
}

std::size_t little_endian(std::string_view bytes) { return big_endian(std::string{bytes.rbegin(), bytes.rend()}); }

/// Each codec is a step that takes some input and returns what that gives, which may be nothing yet.
class Decoder {
 public:
  using Step = std::string_view (Decoder::*)();

  Decoder(StreamPtr input, Bytes limit) : input_{std::move(input)}, limit_{limit} {
    constexpr int kGzipHeader = 16;
    if (!zstd_ || inflateInit2(&gzip_, MAX_WBITS + kGzipHeader) != Z_OK) throw std::bad_alloc{};
  }
  ~Decoder() { inflateEnd(&gzip_); }

  /// The next piece of `output`.
  std::string_view next(std::string_view codec, Step step, Stream& output) {
    // The ratio over this much output is taken to hold for the rest, so a bomb is refused without being unpacked.
    constexpr Bytes kProjectAfter = 128_MiB;
    std::string_view piece;
    try {
      while (piece.empty() && (in_frame_ || !input_->peek(1).empty())) piece = (this->*step)();
    } catch (const Damaged& how) {
      if (input_->damage.empty()) throw Damaged{fmt::format("its {} data is {}", codec, how.what())};
    }
    if (piece.empty() && !input_->damage.empty()) throw Damaged{input_->damage};
    produced_ += size_of(piece);
    if (const auto packed = input_->expected_size)
      output.expected_size = produced_.real() * *packed / std::max(input_->position, 1_B).real();
    check_unpacked_size(produced_.real(), limit_);
    if (produced_ > kProjectAfter) check_unpacked_size(output.expected_size.value_or(0), limit_);
    return piece;
  }

  /// Spark closes a frame at every flush, so a log is many frames in a row.
  std::string_view zstd() {
    const std::string_view packed = input_->peek(1);
    ZSTD_inBuffer in{packed.data(), packed.size(), 0};
    ZSTD_outBuffer out{buffer_.data(), kChunkBytes, 0};
    const std::size_t hint = ZSTD_decompressStream(zstd_.get(), &out, &in);
    require_intact(ZSTD_isError(hint) == 0);
    input_->skip(in.pos);
    in_frame_ = hint != 0;
    if (packed.empty() && out.pos == 0 && in_frame_) throw Damaged{"cut short"};
    return {buffer_.data(), out.pos};
  }

  /// Takes several members in a row, as `cat` makes them.
  std::string_view gzip() {
    const std::string_view packed = input_->peek(1);
    gzip_.next_in = reinterpret_cast<const Bytef*>(packed.data());
    gzip_.avail_in = static_cast<uInt>(packed.size());
    gzip_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
    gzip_.avail_out = static_cast<uInt>(kChunkBytes);
    const int status = inflate(&gzip_, Z_NO_FLUSH);
    const std::size_t size = kChunkBytes - gzip_.avail_out;
    input_->skip(packed.size() - gzip_.avail_in);
    in_frame_ = status != Z_STREAM_END;
    if (!in_frame_) inflateReset(&gzip_);
    // What came before an error is handed out first, and zlib then repeats the error.
    if (status < 0 && size == 0) throw Damaged{status == Z_BUF_ERROR ? "cut short" : "corrupt"};
    return {buffer_.data(), size};
  }

  /// lz4-java's LZ4BlockOutputStream. A header is the magic, a method, and three little-endian numbers: the payload's
  /// length, the original length and a checksum. An empty block ends a stream, and another may follow.
  std::string_view lz4() {
    constexpr std::size_t kCompressed = 2;
    constexpr std::uint32_t kChecksumSeed = 0x9747b28c;
    constexpr std::uint32_t kChecksumMask = 0x0fffffff;
    require_intact(take_bytes(kLz4Magic.size()) == kLz4Magic);
    const std::size_t method = big_endian(take_bytes(1)) >> 4U;
    const std::size_t packed = little_endian(take_bytes(4));
    const std::size_t original = little_endian(take_bytes(4));
    const std::size_t checksum = little_endian(take_bytes(4));
    std::string_view block = take_bytes(packed);
    if (packed == 0 && original == 0) return {};
    if (method == kCompressed) {
      const int size = LZ4_decompress_safe(block.data(), room_for(original), static_cast<int>(block.size()),
                                           static_cast<int>(original));
      block = {buffer_.data(), static_cast<std::size_t>(std::max(size, 0))};
    }
    require_intact(block.size() == original &&
                   (XXH32(block.data(), original, kChecksumSeed) & kChecksumMask) == checksum);
    return block;
  }

  /// snappy-java's SnappyOutputStream: the magic and two versions, then blocks that each follow a big-endian length.
  /// Where streams were joined, the magic stands in place of a length.
  std::string_view snappy_java() {
    constexpr std::size_t kRestOfHeader = 12;
    const std::string_view length = take_bytes(4);
    if (kSnappyMagic.starts_with(length)) return take_bytes(kRestOfHeader).substr(0, 0);
    const std::string_view block = take_bytes(big_endian(length));
    std::size_t original = 0;
    require_intact(snappy::GetUncompressedLength(block.data(), block.size(), &original) &&
                   snappy::RawUncompress(block.data(), block.size(), room_for(original)));
    return {buffer_.data(), original};
  }

  /// compress-lzf's LZFChunk: the magic, a type, the payload's big-endian length and, if compressed, the original's.
  std::string_view lzf() {
    const std::string start{take_bytes(3)};
    const std::size_t packed = big_endian(take_bytes(2));
    if (start == "ZV\0"sv) return take_bytes(packed);
    const std::size_t original = big_endian(take_bytes(2));
    // liblzf reads a first byte without looking at the length.
    require_intact(start == "ZV\1" && packed > 0 && original > 0);
    const std::string_view block = take_bytes(packed);
    require_intact(lzf_decompress(block.data(), static_cast<unsigned>(block.size()), room_for(original),
                                  static_cast<unsigned>(original)) == original);
    return {buffer_.data(), original};
  }

 private:
  std::string_view take_bytes(std::size_t count) {
    require_intact(count <= kMaxBlock);
    if (input_->peek(count).size() < count) throw Damaged{"cut short"};
    return input_->skip(count);
  }

  char* room_for(std::size_t size) {
    require_intact(size <= kMaxBlock);
    if (buffer_.size() < size) buffer_.resize(size);
    return buffer_.data();
  }

  StreamPtr input_;
  std::string buffer_ = std::string(kChunkBytes, ' ');
  Bytes limit_;
  Bytes produced_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  z_stream gzip_{};
  bool in_frame_ = false;  ///< the input may not end here
};

}  // namespace

Packing packing_of(Stream& stream) {
  const std::string_view head = stream.peek(kMagicSpan);
  for (const Magic& magic : kMagics) {
    if (head.size() > magic.offset && head.substr(magic.offset).starts_with(magic.bytes)) return magic.packing;
  }
  return Packing::none;
}

StreamPtr decode(Packing codec, const StreamPtr& input, Bytes limit) {
  const auto decoder = std::make_shared<Decoder>(input, limit);
  const auto with = [&](const char* name, Decoder::Step step) {
    return std::make_shared<Stream>([=](Stream& output) { return decoder->next(name, step, output); });
  };
  if (codec == Packing::zstd) return with("zstd", &Decoder::zstd);
  if (codec == Packing::gzip) return with("gzip", &Decoder::gzip);
  if (codec == Packing::lz4) return with("lz4", &Decoder::lz4);
  if (codec == Packing::snappy) return with("snappy", &Decoder::snappy_java);
  if (codec == Packing::lzf) return with("lzf", &Decoder::lzf);
  throw InputError{"it is packed with xz, bzip2, 7-Zip or the lz4 program, which Spark does not use",
                   "unpack it, or pipe it in and give - as the input"};
}

}  // namespace spillway::eventlog
