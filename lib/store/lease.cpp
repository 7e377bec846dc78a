#include "store/lease.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <future>
#include <random>

#include "base/errors.hpp"
#include "base/file_error.hpp"
#include "base/fork.hpp"
#include "base/thread_pool.hpp"

namespace dlcache {
namespace fs = std::filesystem;
namespace {

/// A lease's name is this, its mode, its scope and a random number, joined by dots.
constexpr std::string_view kPrefix = "dlcache.lease";
constexpr int kPollsToExpiry = 60'000 / Lease::kPollMilliseconds;

std::string name_start(bool shared) {
  return fmt::format("{}.{}.", kPrefix, shared ? "shared" : "exclusive");
}

}  // namespace

bool is_lease(const Path& file) {
  const std::string name = file.filename();
  return name.starts_with(name_start(true)) || name.starts_with(name_start(false));
}

struct Lease::Renewer {
  std::promise<void> stop;
  std::future<void> stopped = stop.get_future();
  std::thread thread;
};

Lease::Lease(Path directory, bool shared)
    : directory_(std::move(directory)), shared_(shared), generation_(fork_generation()) {}

Lease::~Lease() { release(); }

bool Lease::try_acquire(const std::string& scope) {
  if (find_rival(scope)) {
    return false;
  }
  std::random_device random;
  const std::string name = fmt::format("{}{}.{:08x}{:08x}", name_start(shared_),
                                       scope.empty() ? "unlocked" : scope, random(), random());
  try {
    file_ = File(directory_ / name, O_WRONLY | O_CREAT | O_EXCL).path();
  } catch (const FileError& error) {
    if (error.code() != ENOENT) {
      throw;
    }
    return false;  // A builder that gave up has removed the directory.
  }
  // Of two builders that come at once, at least one sees the other now.
  if (find_rival(scope)) {
    release();
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % kPollMilliseconds));
    return false;
  }
  auto renewer = std::make_unique<Renewer>();
  renewer->thread = start_thread("dlcache-lease", [this, &stopped = renewer->stopped] {
    while (stopped.wait_for(std::chrono::seconds(1)) == std::future_status::timeout) {
      static_cast<void>(renew());
    }
  });
  renewer_ = std::move(renewer);
  return true;
}

void Lease::release() {
  if (generation_ != fork_generation()) {
    // The child has no such thread to join.
    [[maybe_unused]] const Renewer* const abandoned = renewer_.release();
    return;
  }
  if (renewer_) {
    renewer_->stop.set_value();
    renewer_->thread.join();
    renewer_.reset();
  }
  if (!file_.empty()) {
    ::unlink(file_.c_str());  // A lease that stays expires.
    file_.clear();
  }
}

bool Lease::renew() const {
  return ::utimensat(AT_FDCWD, file_.c_str(), nullptr, 0) == 0 ||
         (errno != ENOENT && errno != ESTALE);
}

bool Lease::find_rival(const std::string& scope) {
  rival_.clear();
  std::error_code error;
  for (fs::directory_iterator entry(directory_, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const Path& lease = entry->path();
    const std::string name = lease.filename();
    if (!is_lease(lease) || lease == file_ || (shared_ && name.starts_with(name_start(true)))) {
      continue;
    }
    const bool same_scope = !scope.empty() && lease.stem().extension() == "." + scope;
    if (!same_scope && !has_expired(lease)) {
      rival_ = lease;
    } else if (::unlink(lease.c_str()) != 0 && errno != ENOENT) {
      fail_errno("remove the expired lease", lease);
    }
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    fail("cannot list {}: {}", quote(directory_.native()), error.message());
  }
  return !rival_.empty();
}

bool Lease::has_expired(const Path& lease) {
  // A network filesystem must ask its server. Times are only compared for equality, so the nodes'
  // clocks need not agree.
  struct statx status = {};
  if (::statx(AT_FDCWD, lease.c_str(), AT_STATX_FORCE_SYNC | AT_SYMLINK_NOFOLLOW, STATX_MTIME,
              &status) != 0) {
    if (errno != ENOENT && errno != ESTALE) {
      fail_errno("examine", lease);
    }
    return false;
  }
  const decltype(RivalState::time) time(status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec);
  RivalState& last = rivals_[lease];
  last = {time, last.time == time ? last.polls + 1 : 0};
  return last.polls >= kPollsToExpiry;
}

}  // namespace dlcache
