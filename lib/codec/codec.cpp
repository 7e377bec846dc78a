#include "codec/codec.hpp"

#include <algorithm>

#include "codec/jpeg.hpp"
#include "codec/zstd.hpp"

namespace dlcache {
namespace {

void encode_raw(const ChunkLayout& /*layout*/, Bytes values, std::vector<std::byte>& out) {
  out.insert(out.end(), values.begin(), values.end());
}

bool decode_raw(const ChunkLayout& /*layout*/, Bytes stored, std::span<std::byte> values) {
  if (stored.size() != values.size()) {
    return false;
  }
  std::ranges::copy(stored, values.begin());
  return true;
}

struct Functions {
  decltype(&encode_raw) encode;
  decltype(&decode_raw) decode;
  decltype(&decode_jpeg_region) decode_region = nullptr;
};

/// In the order of Codec.
constexpr std::array kCodecs = {Functions{encode_raw, decode_raw},
                                Functions{encode_zstd, decode_zstd},
                                Functions{encode_jpeg, decode_jpeg_chunk, decode_jpeg_region}};

}  // namespace

void encode_chunk(Codec codec, const ChunkLayout& layout, Bytes values,
                  std::vector<std::byte>& out) {
  kCodecs.at(static_cast<std::size_t>(codec)).encode(layout, values, out);
}

bool decode_chunk(Codec codec, const ChunkLayout& layout, Bytes stored,
                  std::span<std::byte> values) {
  return kCodecs.at(static_cast<std::size_t>(codec)).decode(layout, stored, values);
}

bool decodes_regions(Codec codec) {
  return kCodecs.at(static_cast<std::size_t>(codec)).decode_region != nullptr;
}

bool decode_region(Codec codec, const ChunkLayout& layout, Bytes stored,
                   const DecodeRegion& region) {
  return kCodecs.at(static_cast<std::size_t>(codec)).decode_region(layout, stored, region);
}

}  // namespace dlcache
