// A CacheTransaction puts a new version into a cache directory. Readers see nothing until
// `publish`. Without that, the destructor removes the files added since the last `spare`.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "store/build_lock.hpp"
#include "store/manifest.hpp"

namespace dlcache {

/// Files that dlcache wrote for earlier versions, and that the current manifest does not name.
struct UnusedFiles {
  std::vector<Path> paths;
  std::uint64_t bytes = 0;
};

UnusedFiles find_unused_files(const Path& cache, const Manifest& manifest);

void remove_unused_files(const UnusedFiles& unused, const BuildLock& lock);

/// Makes `file` the locked cache's manifest in one rename, once it and the shard folder are on the
/// disk. `on_renamed` is called as soon as readers can see it.
void publish_manifest(
    const File& file, const BuildLock& lock, const std::function<void()>& on_renamed = [] {});

/// Creates the folder and its parents. It may exist already.
void create_folder(const Path& path);

/// Says what to do if parts of a build await their merge, since a new version or a prune would
/// spoil those parts.
enum class PendingParts : std::uint8_t { refuse, merge };

class CacheTransaction {
 public:
  /// Takes the build lock, and removes what a killed builder left unfinished.
  CacheTransaction(const Path& path, const LockCallbacks& callbacks,
                   PendingParts pending = PendingParts::refuse);
  CacheTransaction(const CacheTransaction&) = delete;
  CacheTransaction& operator=(const CacheTransaction&) = delete;
  ~CacheTransaction();

  [[nodiscard]] const Path& path() const { return lock_.directory(); }
  [[nodiscard]] const BuildLock& lock() const { return lock_; }

  /// Creates a temporary file in the shard folder.
  File create();

  /// Declares that these files of the cache are intact, so that they need not be written again.
  void trust(std::set<Path> files) { trusted_ = std::move(files); }
  [[nodiscard]] bool trusts(const FileRef& ref) const { return trusted_.contains(ref.in(path())); }
  [[nodiscard]] bool trusts_any() const { return !trusted_.empty(); }

  /// Syncs a file from `create`, makes it read-only and renames it as `ref` says. If `ref` is
  /// trusted, the file is deleted instead, so it may be incomplete.
  void keep(const File& file, const FileRef& ref);

  /// Makes the files kept so far stay even if nothing is published, for a later build to use.
  void spare() { added_.clear(); }

  /// Returns the size of the kept files that were missing or damaged before.
  [[nodiscard]] std::uint64_t written_bytes() const { return written_bytes_; }

  /// Replaces the manifest in one rename, if it differs, and sets its id.
  void publish(Manifest& manifest);

 private:
  void remove_temporaries() const;

  BuildLock lock_;
  /// Numbers the temporary files. It starts at random, so that a builder that has lost its lock
  /// cannot mistake its successor's files for its own.
  std::uint64_t next_temporary_;
  /// Lists the kept files that did not exist before.
  std::vector<Path> added_;
  std::set<Path> trusted_;
  std::uint64_t written_bytes_ = 0;
};

}  // namespace dlcache
