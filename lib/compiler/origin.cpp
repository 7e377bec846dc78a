#include "compiler/origin.hpp"

namespace dlcache {
namespace {

/// A large file that is no image is not read to its end.
Fingerprint fingerprint_content(const ByteReader& in, const Heartbeat& heartbeat) {
  constexpr std::uint64_t kSmallFileBytes = std::uint64_t{1} << 20U;
  if (in.size() <= kSmallFileBytes || looks_like_tiff(bytes_of(read_signature(in)))) {
    return fingerprint_file(in, heartbeat);
  }
  return fingerprint_bytes(bytes_of(read_image_file(in)));
}

}  // namespace

Origin Origin::read(const SourceFile& file, const ByteReader& opened, const Heartbeat& heartbeat) {
  return {file.stamp(&opened), fingerprint_content(opened, heartbeat), {}};
}

void Origin::check_unchanged(const SourceFile& file, const Heartbeat& heartbeat) const {
  const bool untouched = stamp.is_stable && file.stamp().value == stamp.value;
  if (!untouched && fingerprint_content(*file.open(), heartbeat) != content) {
    fail("the file changed while it was being compiled");
  }
}

}  // namespace dlcache
