// The codecs, which turn the elements of one chunk into stored bytes and back. Any thread may call
// their functions.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "base/checksum.hpp"
#include "base/names.hpp"
#include "dlcache/field.hpp"

/// The table of codecs, in the order of the enumeration `Codec`. The file of a codec such as zstd
/// defines `CodecType zstd_codec()`.
#define DLCACHE_CODECS(CODEC) CODEC(raw) CODEC(packed) CODEC(zstd) CODEC(jpeg)

namespace dlcache {

inline constexpr int kDefaultQuality = 90;
inline constexpr int kBestQuality = 100;
inline constexpr std::int64_t kDecodeMargin = 32;

/// What a codec is told about a chunk.
struct ChunkLayout {
  Kind kind = Kind::array;
  DType dtype = DType::uint8;
  /// It is H×W×C for an image or a dense field, and H×W for a mask. Other kinds count as flat.
  std::span<const std::int64_t> shape;
  /// Only a lossy codec uses it, and only for encoding.
  int quality = kDefaultQuality;
};

/// A part of an image's or a mask's chunk to decode, and where its pixels go. The part is not
/// empty.
struct DecodeRegion {
  Slice rows, columns, channels;
  /// The address of the part's first element. The strides are in bytes.
  std::byte* out = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t pixel_stride = 0;
  /// If true, a decoder may overwrite kDecodeMargin pixels on each side of the part's rows, but
  /// none left of the chunk's first column.
  bool has_margins = false;
};

struct CodecType {
  /// Completes the sentence "It is ..." in the command's help.
  const char* summary;
  /// Appends the stored form of `values` to `out`.
  void (*encode)(const ChunkLayout&, Bytes values, std::vector<std::byte>& out);
  /// Returns false unless `stored` decodes to exactly `values.size()` bytes. `stored` may be
  /// damaged or forged.
  bool (*decode)(const ChunkLayout&, Bytes stored, std::span<std::byte> values);
  /// Gives the same pixels as `decode` for a part of a chunk, at less cost. It returns false if
  /// what it had to read is not that chunk. It is null if the codec can only decode whole chunks.
  bool (*decode_region)(const ChunkLayout&, Bytes stored, const DecodeRegion&) = nullptr;
  /// Returns whether the codec can hold a field, which `holds_only` says in words. They are null if
  /// it can hold any field.
  bool (*holds)(const Field&) = nullptr;
  const char* holds_only = nullptr;
  /// A lossy codec takes a quality, and is only ever used for images.
  bool is_lossy = false;
};

#define DLCACHE_DECLARE_CODEC(name) CodecType name##_codec();
DLCACHE_CODECS(DLCACHE_DECLARE_CODEC)

#define DLCACHE_CODEC_VALUE(name) Codec::name,
inline constexpr std::array kAllCodecs = {DLCACHE_CODECS(DLCACHE_CODEC_VALUE)};

#define DLCACHE_CODEC_NAME(name) #name,
template <>
struct Names<Codec> {
  static constexpr std::array kAll = {DLCACHE_CODECS(DLCACHE_CODEC_NAME)};
};

#define DLCACHE_CODEC_FUNCTION(name) &name##_codec,
inline CodecType type_of(Codec codec) {
  static_assert(std::ranges::is_sorted(kAllCodecs) &&
                static_cast<std::size_t>(kAllCodecs.back()) + 1 == kAllCodecs.size());
  constexpr std::array kFunctions = {DLCACHE_CODECS(DLCACHE_CODEC_FUNCTION)};
  return kFunctions.at(static_cast<std::size_t>(codec))();
}

inline bool is_lossy(Codec codec) { return type_of(codec).is_lossy; }

inline bool can_hold(Codec codec, const Field& field) {
  const auto holds = type_of(codec).holds;
  return holds == nullptr || holds(field);
}

/// Returns false if a cache of this codec cannot have this image field. Where a lossless codec
/// cannot hold the field itself, zstd does.
inline bool serves(Codec codec, const Field& image) {
  return !is_lossy(codec) || can_hold(codec, image);
}

}  // namespace dlcache
