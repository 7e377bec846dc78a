#include "store/cache_use.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/file_error.hpp"

namespace dlcache {
namespace {

constexpr std::uint32_t kZfsMagic = 0x2fc12fc1;
constexpr std::array<std::uint32_t, 8> kLocalFilesystems = {
    EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,     F2FS_SUPER_MAGIC,
    TMPFS_MAGIC,      RAMFS_MAGIC,     OVERLAYFS_SUPER_MAGIC, kZfsMagic};

Use use_of_file(const Path& path) try {
  const File file = File::open_regular(path);
  if (::flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0) {
    return Use::idle;
  }
  return errno == EWOULDBLOCK ? Use::in_use : Use::unknown;
} catch (const FileError& error) {
  return error.code() == ENOENT ? Use::idle : Use::unknown;
} catch (const Error&) {
  return Use::idle;  // It is no regular file, and so no shard.
}

}  // namespace

bool is_on_local_disk(const Path& path) {
  struct statfs status = {};
  return ::statfs(path.c_str(), &status) == 0 &&
         std::ranges::count(kLocalFilesystems, static_cast<std::uint32_t>(status.f_type)) > 0;
}

void mark_in_use(const File& file) {
  // It waits only for the moment in which another process asks whether the file is in use.
  TEMP_FAILURE_RETRY(::flock(file.descriptor(), LOCK_SH));
}

std::optional<File> mark_cache_in_use(const Path& cache, const Manifest& manifest) try {
  if (manifest.shards.empty() || !is_on_local_disk(cache)) {
    return std::nullopt;
  }
  File file = File::open_regular(manifest.shards[0].annotations.in(cache));
  mark_in_use(file);
  return file;
} catch (const Error&) {
  return std::nullopt;  // The reader reports a missing file itself.
}

Use use_of_cache(const Path& cache) {
  namespace fs = std::filesystem;
  Use all = is_on_local_disk(cache) ? Use::idle : Use::unknown;
  std::error_code error;
  for (fs::directory_iterator entry(cache / kShardFolder, error);
       all == Use::idle && entry != fs::directory_iterator(); entry.increment(error)) {
    all = use_of_file(entry->path());
  }
  return error && error != std::errc::no_such_file_or_directory ? Use::unknown : all;
}

UnusedFiles without_files_in_use(const UnusedFiles& unused) {
  UnusedFiles idle;
  if (unused.paths.empty() || !is_on_local_disk(unused.paths[0])) {
    return idle;
  }
  for (const Path& path : unused.paths) {
    std::error_code error;
    if (const auto size = std::filesystem::file_size(path, error);
        !error && use_of_file(path) == Use::idle) {
      idle.paths.push_back(path);
      idle.bytes += size;
    }
  }
  return idle;
}

void note_use(const Path& cache) { ::utimensat(AT_FDCWD, (cache / kLockName).c_str(), nullptr, 0); }

std::int64_t last_use(const Path& cache, const Manifest& manifest) {
  const auto status_at = [](const Path& path) {
    struct stat status = {};
    ::stat(path.c_str(), &status);
    return status;
  };
  std::int64_t last =
      std::max(status_at(cache / kLockName).st_mtime, status_at(cache / kManifestName).st_mtime);
  for (const ShardRef& shard : manifest.shards) {
    last = std::max(last, status_at(shard.annotations.in(cache)).st_atime);
  }
  return last;
}

}  // namespace dlcache
