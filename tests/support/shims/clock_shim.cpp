// Preloaded into a test's process, this replaces the monotonic clock by a pretend one, which other
// work on the machine cannot affect. It advances only by the processor time that this process uses,
// and by its sleeps. A sleep lasts until all other threads are blocked, and then skips to its end.
// The process must be confined to one core.
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <string>

namespace {

constexpr std::int64_t kSecond = 1'000'000'000;

/// What is added to the process's processor time. It starts far ahead of any real clock, so that
/// the kernel lets no timed wait end early.
std::atomic<std::int64_t> skipped = 1'000'000'000 * kSecond;

std::mutex mutex;
/// The time at which each sleeping thread wakes, by its id.
std::map<std::string, std::int64_t> sleepers;
/// The threads that wait for the mutex in order to sleep. They look blocked, but may wake sooner.
std::atomic<int> arriving = 0;

std::int64_t read_clock(clockid_t clock) {
  timespec time = {};
  ::syscall(SYS_clock_gettime, clock, &time);
  return (time.tv_sec * kSecond) + time.tv_nsec;
}

/// It never runs backwards, although the cost of polling is taken off afterwards.
std::int64_t now() {
  static std::atomic<std::int64_t> latest = 0;
  const std::int64_t time = read_clock(CLOCK_PROCESS_CPUTIME_ID) + skipped;
  for (std::int64_t seen = latest; seen < time && !latest.compare_exchange_weak(seen, time);) {
  }
  return latest;
}

/// Returns whether nothing can happen before `end`: no thread is at work, and none wakes sooner.
bool is_idle_until(std::int64_t end) {
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (const auto sleeper = sleepers.find(task.path().filename()); sleeper != sleepers.end()) {
      if (sleeper->second < end) {
        return false;
      }
      continue;
    }
    std::string status;
    std::getline(std::ifstream(task.path() / "stat"), status);
    if (!status.empty() && status.at(status.rfind(')') + 2) != 'S') {
      return false;
    }
  }
  return arriving == 0;
}

}  // namespace

#pragma GCC visibility push(default)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those names are reserved.
extern "C" int clock_gettime(clockid_t clock, timespec* out) noexcept {
  if (clock != CLOCK_MONOTONIC) {
    return static_cast<int>(::syscall(SYS_clock_gettime, clock, out));
  }
  const std::int64_t time = now();
  *out = {time / kSecond, time % kSecond};
  return 0;
}

extern "C" int nanosleep(const timespec* length, timespec* /*left*/) {
  const std::string self = std::to_string(::syscall(SYS_gettid));
  ++arriving;
  std::unique_lock lock(mutex);
  --arriving;
  const std::int64_t end = sleepers[self] = now() + (length->tv_sec * kSecond) + length->tv_nsec;
  while (now() < end) {
    const std::int64_t before = read_clock(CLOCK_THREAD_CPUTIME_ID);
    if (is_idle_until(end)) {
      skipped = end - read_clock(CLOCK_PROCESS_CPUTIME_ID);
      break;
    }
    lock.unlock();
    constexpr timespec kPoll = {0, 500'000};
    ::syscall(SYS_nanosleep, &kPoll, nullptr);
    lock.lock();
    skipped -= read_clock(CLOCK_THREAD_CPUTIME_ID) - before;
  }
  sleepers.erase(self);
  return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#pragma GCC visibility pop
