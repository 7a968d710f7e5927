#include "tools/scenario/workload/volume.h"

#include <fmt/format.h>

#include <cmath>

#include "tools/scenario/forms/tables.h"

namespace spillway::scenario {
namespace {

/// Figures copied from the Spark UI are rounded, so three that describe one thing need not agree exactly.
constexpr double kVolumeTolerance = 0.05;

struct StatedVolume {
  std::optional<double> rows;
  std::optional<double> bytes;
  std::optional<Estimate> width;

  [[nodiscard]] bool has_total() const { return bytes || (rows && width); }
};

void check_agreement(Json json, const StatedVolume& stated) {
  const double low = *stated.rows * stated.width->low * (1 - kVolumeTolerance);
  const double high = *stated.rows * stated.width->high * (1 + kVolumeTolerance);
  if (*stated.bytes >= low && *stated.bytes <= high) return;
  json.fail(fmt::format("{:g} rows of {:g} bytes are not {}", *stated.rows, stated.width->middle(),
                        to_string(Bytes::checked(*stated.bytes))),
            "keep two of rows, bytes and row_bytes; in a shape, null removes a key");
}

void check_volume(Json json, const Volume& volume) {
  if (!(volume.row_bytes.low > 0) || !std::isfinite(volume.row_bytes.high)) {
    json.fail("its rows and bytes give a row no width", "make both 0, or neither");
  }
  if (volume.rows > kMaxCount || volume.rows * volume.row_bytes.high > kMaxBytes.real() ||
      volume.row_bytes.high > kMaxBytes.real()) {
    json.fail(fmt::format("{:g} rows of {:g} bytes are above the limit of 1 EiB", volume.rows, volume.row_bytes.high),
              "check the units");
  }
}

}  // namespace

double compression_of(Json json, double stored, double in_memory) {
  if (stored == 0 || in_memory == 0) return kDefaultCompression;
  const double ratio = stored / in_memory;
  if (!(ratio > 0 && ratio <= kCompression.high)) {
    json.fail(fmt::format("the compressed size is {:g} times the size in memory", ratio), "check the units");
  }
  return ratio;
}

SourceSize read_volume(JsonObject& object, SizeClues clues, StageIndex stage, Draft& draft) {
  const auto assume = [&](const char* code, std::string message) {
    draft.workload.assumptions.push_back({code, stage, std::move(message)});
  };
  SourceSize size;
  StatedVolume stated{.width = read_row_width(object)};
  Form form{object};
  form.always("rows", stated.rows);
  form.always("bytes", stated.bytes, kSize);
  form.always("compressed_bytes", clues.stored_bytes, kSize);
  describe(form, size.volume);
  object.finish();

  size.compression = clues.compression.value_or(kDefaultCompression);
  size.used_sum = !stated.has_total() && !clues.stored_bytes && clues.summed_bytes;
  if (size.used_sum) (clues.sum_is_compressed ? clues.stored_bytes : stated.bytes) = clues.summed_bytes;
  const std::optional<Json> compressed = stated.has_total() ? object.get("compressed_bytes") : std::nullopt;
  if (!stated.has_total() && clues.stored_bytes) {
    stated.bytes = *clues.stored_bytes / size.compression;
    if (!clues.compression) {
      assume("default_compression", fmt::format("Only the compressed size of a source is given; it is taken to be {} "
                                                "of the size in memory. State its bytes.",
                                                kDefaultCompression));
    }
  }

  if (!stated.rows && !stated.bytes) object.json().fail("its size is missing", R"(add "bytes" or "rows")");
  if (stated.rows && stated.bytes && stated.width) check_agreement(object.json(), stated);
  if (stated.rows && stated.bytes && !stated.width && (*stated.rows > 0 || *stated.bytes > 0)) {
    stated.width = *stated.bytes / *stated.rows;
  }
  if (!stated.width && stated.rows.value_or(0) + stated.bytes.value_or(0) > 0) {
    assume("default_row_width", fmt::format("The rows of a source are taken to be {} bytes wide. State its row_bytes.",
                                            size.volume.row_bytes.low));
  }
  size.volume.row_bytes = stated.width.value_or(size.volume.row_bytes);
  size.volume.rows = stated.rows ? *stated.rows : *stated.bytes / size.volume.row_bytes.middle();
  check_volume(object.json(), size.volume);

  const double in_memory = size.volume.rows * size.volume.row_bytes.middle();
  if (compressed && clues.compression) {
    compressed->fail(R"(with the size in memory it decides "compression")", "keep one of the two");
  }
  if (compressed) size.compression = compression_of(*compressed, *clues.stored_bytes, in_memory);
  size.stored_bytes = clues.stored_bytes.value_or(in_memory * size.compression);
  return size;
}

}  // namespace spillway::scenario
