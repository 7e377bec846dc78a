#include "compiler/origin.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kHashedPieceBytes = std::size_t{1} << 20U;

Fingerprint fingerprint_content(const ByteReader& in, const Heartbeat& heartbeat) {
  const std::uint64_t size = in.size();
  if (size <= kHashedPieceBytes) {
    return fingerprint_bytes(bytes_of(in.read_all(UINT64_MAX)));
  }
  if (!looks_like_tiff(bytes_of(read_signature(in)))) {
    return fingerprint_bytes(bytes_of(read_image_file(in)));
  }
  std::vector<std::byte> piece(kHashedPieceBytes);
  Fingerprint all;
  for (std::uint64_t at = 0; at < size; at += piece.size()) {
    heartbeat();
    all = fingerprint(all, fingerprint_bytes(std::span(piece).first(in.read_at(at, piece))));
  }
  return all;
}

}  // namespace

Origin Origin::read(const SourceFile& file, const Heartbeat& heartbeat) {
  const auto in = file.open();
  return {file.stamp(in.get()), fingerprint_content(*in, heartbeat), {}};
}

void Origin::check_unchanged(const SourceFile& file, const Heartbeat& heartbeat) const {
  const bool untouched = stamp.is_stable && file.stamp().value == stamp.value;
  if (!untouched && fingerprint_content(*file.open(), heartbeat) != content) {
    fail("it changed while it was compiled");
  }
}

}  // namespace dlcache
