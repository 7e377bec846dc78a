// Keeps a checked copy of a cache on a node's own storage, for `dlcache stage`.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "store/cache_transaction.hpp"
#include "store/verify.hpp"

namespace dlcache {

struct CopyOptions {
  /// This many files are copied at once. Copying waits for storage more than for a core.
  int jobs = 8;
  /// Removes the copy's files of earlier versions.
  bool prune = false;
  /// Replaces a cache that was written into the copy's folder by other means.
  bool overwrite = false;
  /// The next two are called about ten times a second, and may throw to give up. `on_wait` runs
  /// while another process copies, and `on_progress` gets the bytes done and the total.
  std::function<void()> on_wait = [] {};
  std::function<void(std::uint64_t, std::uint64_t)> on_progress = [](auto, auto) {};
  std::function<void(std::string_view)> on_notice = {};
};

/// The result of `update_local_copy`.
struct LocalCopy {
  /// The path is absolute.
  Path path;
  Manifest manifest;
  /// Counts the bytes of the shard and split files that the call copied.
  std::uint64_t copied_bytes = 0;
  /// If the call pruned, these files are already removed.
  UnusedFiles unused;
};

/// The cache that a copy is made of, on a filesystem or at a URL.
class Original {
 public:
  Original() = default;
  Original(const Original&) = delete;
  Original& operator=(const Original&) = delete;
  virtual ~Original() = default;

  /// Sets the manifest and its text to the cache's present ones.
  virtual void reload() = 0;
  /// Throws Error if it can tell at little cost that a file is missing.
  virtual void check_files() const {}
  /// Makes the copy's folder no more open to other users than the cache is.
  virtual void limit_access(const Path& copy) const = 0;
  /// Fills the empty file `out`, and adds its bytes to `done`. Any thread may call this.
  virtual void copy(const FileRef& ref, File& out, const StopPoint& stop,
                    std::atomic<std::uint64_t>& done) = 0;
  /// Throws the Error for a file whose copy failed its checks.
  [[noreturn]] virtual void fail_damaged_copy(const CacheFile& file, const Path& copy,
                                              const StopPoint& stop) const = 0;

  /// `path` is for messages, and `identity` is the same however the user wrote it.
  Path path;
  Path identity;
  std::string manifest_text;
  Manifest manifest;
};

/// Brings the copy of `cache` up to date. It lies in a folder of its own within `folder`, whose
/// name depends only on the cache's real path and the user. If this throws, the copy's readers see
/// no change, and the files that were finished are kept for the next call. The copy is no more
/// open to other users than the cache is.
LocalCopy update_local_copy(const Path& cache, const Path& folder, const CopyOptions& options);
LocalCopy update_local_copy(Original& source, const Path& folder, const CopyOptions& options);

}  // namespace dlcache
