// The lossy codec: a chunk of an 8-bit image is one baseline JPEG file.
#pragma once

#include "codec/codec.hpp"

namespace dlcache {

void encode_jpeg(const ChunkLayout& layout, Bytes values, std::vector<std::byte>& out);

bool decode_jpeg_chunk(const ChunkLayout& layout, Bytes stored, std::span<std::byte> values);

bool decode_jpeg_region(const ChunkLayout& layout, Bytes stored, const DecodeRegion& region);

}  // namespace dlcache
