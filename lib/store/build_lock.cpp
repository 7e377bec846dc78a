#include "store/build_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>
#include <vector>

#include "base/fork.hpp"
#include "store/manifest.hpp"

namespace dlcache {
namespace fs = std::filesystem;
namespace {

/// How filesystems say that they have no file locks. The last is the kernel's own ENOTSUPP.
constexpr std::array kUnsupported = {ENOSYS, EOPNOTSUPP, ENOLCK, 524};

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
    if (entry->path().filename() == kLockName || is_lease(entry->path())) {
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

/// The same for all processes that a lock on this file excludes on any filesystem: those that
/// opened it through one mount of one running kernel.
std::string scope_of(const struct stat& file) try {
  std::array<std::byte, 36> boot = {};
  const std::size_t count = File("/proc/sys/kernel/random/boot_id", O_RDONLY).read_at(0, boot);
  const std::string scope =
      fmt::format("{} {} {}", text_of(boot).substr(0, count), file.st_dev, file.st_ino);
  return digest(bytes_of(scope)).substr(0, 16);
} catch (const Error&) {
  return {};  // The kernel cannot be told from others, so a dead rival's lease has to expire.
}

/// Whether the directory holds nothing but its lock file and leases.
bool holds_only_locks(const Path& directory) {
  std::error_code error;
  for (fs::directory_iterator entry(directory, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().filename() != kLockName && !is_lease(entry->path())) {
      return false;
    }
  }
  return !error;
}

}  // namespace

void check_cache_target(const Path& path) {
  std::error_code error;
  if (fs::exists(path, error) && !is_empty_or_locked(path) && !is_cache_directory(path)) {
    fail(
        "{} already exists and is not a cache, so dlcache did not change it. Choose a new or empty "
        "folder",
        quote(path.native()));
  }
}

BuildLock::BuildLock(const Path& directory, const LockCallbacks& callbacks, Mode mode)
    : directory_(fs::absolute(directory)),
      mode_(mode),
      lease_(directory_, mode == Mode::shared),
      generation_(fork_generation()) {
  check_cache_target(directory_);
  bool explained = false;
  while (!try_lock()) {
    std::unique_lock lock(fork_safe_mutex());
    for (const BuildLock* other : held_locks()) {
      std::error_code error;
      if (other->generation_ == generation_ && other->thread_ == thread_ &&
          fs::equivalent(other->directory_, directory_, error)) {
        fail("this thread already has a writer open on {}. Close or discard that writer first",
             quote(directory_.native()));
      }
    }
    lock.unlock();
    if (callbacks.on_notice && !lease_.rival().empty() && !std::exchange(explained, true)) {
      callbacks.on_notice(explain_lease());
    }
    if (callbacks.on_wait) {
      callbacks.on_wait();
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(Lease::kPollMilliseconds));
  }
  const std::scoped_lock lock(fork_safe_mutex());
  held_locks().push_back(this);
}

bool BuildLock::try_lock() {
  File file = open_lock(directory_, created_);
  unsupported_ = 0;
  if (::flock(file.descriptor(), (mode_ == Mode::shared ? LOCK_SH : LOCK_EX) | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK || errno == EINTR) {
      return false;
    }
    if (std::ranges::count(kUnsupported, errno) == 0) {
      fail_errno("lock", file.path());
    }
    unsupported_ = errno;
  }
  struct stat opened = {};
  if (::fstat(file.descriptor(), &opened) != 0) {
    fail_errno("examine", file.path());
  }
  const bool leased = lease_.try_acquire(unsupported_ == 0 ? scope_of(opened) : "");
  // A builder that gave up may have removed the file since it was opened.
  if (struct stat named = {};
      !leased || ::stat(file.path().c_str(), &named) != 0 || opened.st_ino != named.st_ino) {
    lease_.release();
    ::flock(file.descriptor(), LOCK_UN);
    return false;
  }
  file_ = std::move(file);
  return true;
}

std::string BuildLock::explain_lease() const {
  return fmt::format(
      "waiting for the process that holds {}. {}. If that process has died, its lease expires "
      "within a minute",
      quote(lease_.rival().native()),
      unsupported_ != 0 ? fmt::format("This filesystem does not support file locks ({}), as is the "
                                      "case for Lustre mounted with noflock",
                                      std::generic_category().message(unsupported_))
                        : "Either it was killed on another node, or this filesystem's locks do not "
                          "reach other nodes, as is the case for Lustre mounted with localflock");
}

bool BuildLock::held() const { return generation_ == fork_generation() && lease_.renew(); }

void BuildLock::check() const {
  if (!held()) {
    fail(
        "this process has lost its lock on {}, so it stopped writing there. If a build is "
        "suspended or disconnected for a minute, another build can take over its lock. This "
        "happens only on filesystems whose locks do not reach every node, such as Lustre mounted "
        "with noflock or localflock",
        quote(directory_.native()));
  }
}

BuildLock::~BuildLock() {
  {
    const std::scoped_lock lock(fork_safe_mutex());
    std::erase(held_locks(), this);
  }
  if (generation_ != fork_generation() || !file_) {
    return;
  }
  std::error_code error;
  const bool unused = mode_ == Mode::exclusive && holds_only_locks(directory_) && held();
  if (unused) {
    fs::remove(file_->path(), error);
  }
  lease_.release();
  if (unused && created_) {
    fs::remove(directory_, error);
  }
  // Closing is not enough while a forked child has the descriptor too.
  ::flock(file_->descriptor(), LOCK_UN);
}

}  // namespace dlcache
