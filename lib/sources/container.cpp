#include "sources/container.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <chrono>

#include "sources/archives/mounts.hpp"
#include "sources/paths.hpp"

namespace dlcache {
namespace {

/// FAT's times have steps of two seconds.
constexpr std::int64_t kStableAfterSeconds = 3;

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

class LocalFiles final : public Container {
 public:
  [[nodiscard]] std::shared_ptr<const ByteReader> open(const std::string& name) const override {
    return open_source_file(name);
  }

  [[nodiscard]] Stamp stamp(const std::string& name, const ByteReader* opened) const override {
    if (opened != nullptr && opened->as_file() != nullptr) {
      return stamp_file(name, opened->as_file());
    }
    if (!has_mounts()) {
      return stamp_file(name);
    }
    const Location found = locate(name);
    if (found.file != nullptr && found.file->archive != nullptr) {
      return found.file->archive->stamp(found.file->member);
    }
    return found.path.empty() ? Stamp() : stamp_at(AT_FDCWD, found.path.c_str(), name);
  }
};

const LocalFiles kLocalFiles;

}  // namespace

const Container& local_files() { return kLocalFiles; }

Stamp stamp_file(const std::string& path, const File* opened) {
  return opened != nullptr ? stamp_at(opened->descriptor(), "", path)
                           : stamp_at(AT_FDCWD, path.c_str(), path);
}

Fingerprint stamp_shard(const Path& file) {
  struct statx status = {};
  if (!examine(AT_FDCWD, file.c_str(), status)) {
    return {};
  }
  return fingerprint(status.stx_ino, status.stx_size, status.stx_mtime.tv_sec,
                     status.stx_mtime.tv_nsec);
}

}  // namespace dlcache
