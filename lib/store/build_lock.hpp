// A BuildLock admits one builder to a cache directory. It combines a file lock, which the kernel
// releases if its holder dies, with a lease for filesystems on which that is not enough.
#pragma once

#include <functional>
#include <optional>
#include <thread>

#include "store/lease.hpp"

namespace dlcache {

/// Throws Error unless `path` is absent, an empty folder or a cache.
void check_cache_target(const Path& path);

/// Callbacks that report a wait for the lock. Either may be empty.
struct LockCallbacks {
  /// This is called about ten times a second while another builder has the lock. Throw to give up.
  std::function<void()> on_wait;
  /// This is called once, with an explanation, if the wait is for a lease.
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

  /// If an exclusive lock is all that the directory holds, this leaves the directory as it was
  /// found: empty or absent.
  ~BuildLock();

  /// Returns an absolute path.
  [[nodiscard]] const Path& directory() const { return directory_; }

  /// Returns false in a forked child, which must leave its parent's build alone, and after another
  /// builder has taken over.
  [[nodiscard]] bool held() const;

  /// Throws Error unless the lock is held. Call it just before publishing or removing anything.
  void check() const;

 private:
  bool try_lock();
  [[nodiscard]] std::string explain_lease() const;

  Path directory_;
  Mode mode_;
  bool created_ = false;
  /// This is the errno with which the filesystem refused file locks, or 0.
  int unsupported_ = 0;
  std::optional<File> file_;
  Lease lease_;
  std::uint64_t generation_;
  std::thread::id thread_ = std::this_thread::get_id();
};

}  // namespace dlcache
