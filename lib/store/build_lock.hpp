// The lock that admits one builder to a cache directory. It is a file lock, which the kernel
// releases if its holder dies, and a lease for the filesystems on which that is not enough.
#pragma once

#include <functional>
#include <optional>
#include <thread>

#include "store/lease.hpp"

namespace dlcache {

/// Throws Error unless `path` is absent, an empty folder or a cache.
void check_cache_target(const Path& path);

/// Either may be empty.
struct LockCallbacks {
  /// Called about ten times a second while another builder has the lock. It may throw to give up.
  std::function<void()> on_wait;
  /// Called once if the wait is for a lease, with the cause.
  std::function<void(std::string_view)> on_notice = {};
};

class BuildLock {
 public:
  /// The parts of a build share the lock of their cache.
  enum class Mode : std::uint8_t { exclusive, shared };

  /// Creates the directory if need be, and waits for any other builder.
  BuildLock(const Path& directory, const LockCallbacks& callbacks, Mode mode = Mode::exclusive);
  BuildLock(const BuildLock&) = delete;
  BuildLock& operator=(const BuildLock&) = delete;

  /// If nothing but an exclusive lock is left in the directory, puts it back as it was found.
  ~BuildLock();

  /// Absolute.
  [[nodiscard]] const Path& directory() const { return directory_; }

  /// False in a forked child, which must leave its parent's build alone, and once another
  /// builder has taken over.
  [[nodiscard]] bool held() const;

  /// Throws Error unless it is held. Call it just before publishing or removing anything.
  void check() const;

 private:
  bool try_lock();
  [[nodiscard]] std::string explain_lease() const;

  Path directory_;
  Mode mode_;
  bool created_ = false;
  /// The errno with which the filesystem refused file locks, or 0.
  int unsupported_ = 0;
  std::optional<File> file_;
  Lease lease_;
  std::uint64_t generation_;
  std::thread::id thread_ = std::this_thread::get_id();
};

}  // namespace dlcache
