// Turns one chunk's elements into stored bytes and back. Any thread may call these.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/checksum.hpp"
#include "base/names.hpp"
#include "dlcache/field.hpp"

namespace dlcache {

template <>
struct Names<Codec> {
  static constexpr std::array kAll = {"raw", "zstd", "jpeg"};
};

inline constexpr int kDefaultQuality = 90;
inline constexpr int kBestQuality = 100;

/// What a codec knows of a chunk.
struct ChunkLayout {
  Kind kind = Kind::array;
  DType dtype = DType::uint8;
  /// H×W×C for an image; other kinds are flat to a codec.
  std::span<const std::int64_t> shape;
  /// Only encoding with `jpeg` uses it.
  int quality = kDefaultQuality;
};

/// A part of an image's chunk, which is not empty, and where its pixels go.
struct DecodeRegion {
  Slice rows, columns, channels;
  /// The place of the part's first element. Strides are in bytes.
  std::byte* out = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t pixel_stride = 0;
};

/// Appends the stored form of `values` to `out`.
void encode_chunk(Codec codec, const ChunkLayout& layout, Bytes values,
                  std::vector<std::byte>& out);

/// False unless `stored` decodes to exactly `values.size()` bytes.
[[nodiscard]] bool decode_chunk(Codec codec, const ChunkLayout& layout, Bytes stored,
                                std::span<std::byte> values);

/// Whether a part of a chunk can be decoded, for less than the whole costs.
bool decodes_regions(Codec codec);

/// For such a codec. The pixels are exactly those that `decode_chunk` gives. False if `stored` is
/// not that chunk, as far as it had to be read.
[[nodiscard]] bool decode_region(Codec codec, const ChunkLayout& layout, Bytes stored,
                                 const DecodeRegion& region);

}  // namespace dlcache
