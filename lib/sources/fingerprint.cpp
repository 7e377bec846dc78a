#include "sources/fingerprint.hpp"

#include <xxhash.h>

#include <vector>

namespace dlcache {

Fingerprint fingerprint_bytes(Bytes bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

Fingerprint fingerprint_file(const ByteReader& file, const std::function<void()>& between_pieces) {
  constexpr std::size_t kHashedPieceBytes = std::size_t{1} << 20U;
  const std::uint64_t size = file.size();
  if (size <= kHashedPieceBytes) {
    return fingerprint_bytes(bytes_of(file.read_all(UINT64_MAX)));
  }
  std::vector<std::byte> piece(kHashedPieceBytes);
  Fingerprint all;
  for (std::uint64_t at = 0; at < size; at += piece.size()) {
    between_pieces();
    all = fingerprint(all, fingerprint_bytes(std::span(piece).first(file.read_at(at, piece))));
  }
  return all;
}

}  // namespace dlcache
