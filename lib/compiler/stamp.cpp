#include "compiler/stamp.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <chrono>

namespace dlcache {
namespace {

/// FAT's times have steps of two seconds.
constexpr std::int64_t kStableAfterSeconds = 3;
constexpr std::size_t kHashedPieceBytes = std::size_t{1} << 20U;

/// A network filesystem must ask its server, and not answer from memory.
bool examine(int descriptor, const char* path, struct statx& status) {
  return ::statx(descriptor, path, AT_STATX_FORCE_SYNC | AT_EMPTY_PATH,
                 STATX_INO | STATX_SIZE | STATX_MTIME | STATX_CTIME, &status) == 0;
}

/// Of what `descriptor` and `path` lead to, under the name `file`.
Stamp stamp_at(int descriptor, const char* path, const std::string& file) {
  struct statx status = {};
  if (!examine(descriptor, path, status)) {
    return {};
  }
  const statx_timestamp& written = status.stx_mtime;
  const statx_timestamp& changed = status.stx_ctime;
  const std::int64_t now = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
  // Only the modification time can be set at will, and so lie in the future for good.
  return {
      fingerprint(file, status.stx_ino, status.stx_size, written.tv_sec, written.tv_nsec,
                  changed.tv_sec, changed.tv_nsec),
      changed.tv_sec <= now - kStableAfterSeconds && (written.tv_sec <= now - kStableAfterSeconds ||
                                                      written.tv_sec > now + kStableAfterSeconds)};
}

Fingerprint fingerprint_content(const File& in, const Tick& tick) {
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
    tick();
    all = fingerprint(all, fingerprint_bytes(std::span(piece).first(in.read_at(at, piece))));
  }
  return all;
}

}  // namespace

Stamp stamp_source(const std::string& file) { return stamp_at(AT_FDCWD, file.c_str(), file); }

Fingerprint stamp_shard(const Path& file) {
  struct statx status = {};
  if (!examine(AT_FDCWD, file.c_str(), status)) {
    return {};
  }
  return fingerprint(status.stx_ino, status.stx_size, status.stx_mtime.tv_sec,
                     status.stx_mtime.tv_nsec);
}

Origin Origin::read(const std::string& file, const Tick& tick) {
  const File in = File::open_regular(file);
  return {stamp_at(in.descriptor(), "", file), fingerprint_content(in, tick), {}};
}

void Origin::check_unchanged(const std::string& file, const Tick& tick) const {
  const bool untouched = stamp.is_stable && stamp_source(file).value == stamp.value;
  if (!untouched && fingerprint_content(File::open_regular(file), tick) != content) {
    fail("it changed while it was compiled");
  }
}

}  // namespace dlcache
