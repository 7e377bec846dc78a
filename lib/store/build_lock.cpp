#include "store/build_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <vector>

#include "base/fork.hpp"
#include "store/manifest.hpp"

namespace dlcache {
namespace fs = std::filesystem;
namespace {

/// The locks that this process holds, guarded by the fork-safe mutex.
std::vector<const BuildLock*>& held_locks() {
  static auto* const locks = new std::vector<const BuildLock*>;
  return *locks;
}

/// Whether a directory is gone, empty, or has a builder's lock. One listing decides, since a
/// builder that gives up removes the lock and the directory between any two looks.
bool is_empty_or_locked(const Path& directory) {
  std::error_code error;
  bool empty = true;
  for (fs::directory_iterator entry(directory, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().filename() == kLockName) {
      return true;
    }
    empty = false;
  }
  return empty && (!error || error == std::errc::no_such_file_or_directory);
}

/// Sets `created` if it makes the directory.
File open_lock(const Path& directory, bool& created) {
  // A builder that gives up may remove the directory meanwhile. Any other failure repeats.
  for (int attempts = 16;;) {
    try {
      std::error_code error;
      created |= fs::create_directories(directory, error);
      if (error) {
        fail("cannot create {}: {}", quote(directory.native()), error.message());
      }
      return {directory / kLockName, O_RDWR | O_CREAT};
    } catch (const Error&) {
      if (--attempts == 0) {
        throw;
      }
    }
  }
}

}  // namespace

void check_cache_target(const Path& path) {
  std::error_code error;
  if (fs::exists(path, error) && !is_empty_or_locked(path) && !is_cache_directory(path)) {
    fail("{} exists and is not a cache, so it is left untouched. Name a new or empty folder",
         quote(path.native()));
  }
}

BuildLock::BuildLock(Path directory, const std::function<void()>& on_wait, Mode mode)
    : directory_(std::move(directory)), mode_(mode), generation_(fork_generation()) {
  check_cache_target(directory_);
  while (!try_lock()) {
    std::unique_lock lock(fork_safe_mutex());
    for (const BuildLock* other : held_locks()) {
      std::error_code error;
      if (other->held() && other->thread_ == thread_ &&
          fs::equivalent(other->directory_, directory_, error)) {
        fail("this thread already has a writer open on {}. Close or drop that one first",
             quote(directory_.native()));
      }
    }
    lock.unlock();
    if (on_wait) {
      on_wait();
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  const std::scoped_lock lock(fork_safe_mutex());
  held_locks().push_back(this);
}

bool BuildLock::try_lock() {
  File file = open_lock(directory_, created_);
  if (::flock(file.descriptor(), (mode_ == Mode::shared ? LOCK_SH : LOCK_EX) | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK && errno != EINTR) {
      fail_errno("lock", file.path());
    }
    return false;
  }
  // A builder that gave up may have removed the file between the opening and the locking.
  struct stat opened = {};
  struct stat named = {};
  if (::fstat(file.descriptor(), &opened) != 0 || ::stat(file.path().c_str(), &named) != 0 ||
      opened.st_ino != named.st_ino) {
    return false;
  }
  file_ = std::move(file);
  return true;
}

bool BuildLock::held() const { return generation_ == fork_generation(); }

BuildLock::~BuildLock() {
  {
    const std::scoped_lock lock(fork_safe_mutex());
    std::erase(held_locks(), this);
  }
  if (!held() || !file_) {
    return;
  }
  std::error_code error;
  fs::directory_iterator entry(directory_, error);
  if (mode_ == Mode::exclusive && entry != fs::directory_iterator() &&
      entry.increment(error) == fs::directory_iterator()) {
    fs::remove(file_->path(), error);
    if (created_) {
      fs::remove(directory_, error);
    }
  }
  // Closing is not enough while a forked child has the descriptor too.
  ::flock(file_->descriptor(), LOCK_UN);
}

}  // namespace dlcache
