// The codec that stores elements as they are, so that readers can use them in place.
#include <algorithm>

#include "codec/codec.hpp"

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

}  // namespace

CodecType raw_codec() { return {"the fastest, and the default", encode_raw, decode_raw}; }

}  // namespace dlcache
