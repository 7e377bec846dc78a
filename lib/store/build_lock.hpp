// The lock that admits one builder to a cache directory. The kernel releases it if its holder dies.
#pragma once

#include <functional>
#include <optional>
#include <thread>

#include "base/file.hpp"

namespace dlcache {

/// Throws Error unless `path` is absent, an empty folder or a cache.
void check_cache_target(const Path& path);

class BuildLock {
 public:
  /// The parts of a build share the lock of their cache.
  enum class Mode : std::uint8_t { exclusive, shared };

  /// Creates the directory if need be, and waits for any other builder. `on_wait` is called about
  /// ten times a second meanwhile, and may throw to give up.
  BuildLock(Path directory, const std::function<void()>& on_wait, Mode mode = Mode::exclusive);
  BuildLock(const BuildLock&) = delete;
  BuildLock& operator=(const BuildLock&) = delete;

  /// If nothing but an exclusive lock is left in the directory, puts it back as it was found.
  ~BuildLock();

  [[nodiscard]] const Path& directory() const { return directory_; }

  /// False in a forked child, which must leave its parent's build alone.
  [[nodiscard]] bool held() const;

 private:
  bool try_lock();

  Path directory_;
  Mode mode_;
  bool created_ = false;
  std::optional<File> file_;
  std::uint64_t generation_;
  std::thread::id thread_ = std::this_thread::get_id();
};

}  // namespace dlcache
