// Limits the memory held by numbered tasks that are retired in order. It is thread-safe.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "base/errors.hpp"

namespace dlcache {

class MemoryBudget {
 public:
  explicit MemoryBudget(std::size_t limit) : limit_(limit) {}

  /// Waits until the bytes fit. The oldest task never waits, however large, so work never stalls.
  void take(std::uint64_t number, std::size_t bytes) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || number == oldest_ || used_ + bytes <= limit_; });
    if (closed_) {
      fail("the build was stopped");
    }
    used_ += bytes;
  }

  /// Releases bytes. `retired` says that the oldest task is over, so the next becomes the oldest.
  void give_back(std::size_t bytes, bool retired) {
    {
      const std::scoped_lock lock(mutex_);
      used_ -= bytes;
      oldest_ += retired ? 1 : 0;
    }
    changed_.notify_all();
  }

  /// Makes every `take` throw.
  void close() {
    {
      const std::scoped_lock lock(mutex_);
      closed_ = true;
    }
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t limit_;
  std::size_t used_ = 0;
  std::uint64_t oldest_ = 0;
  bool closed_ = false;
};

}  // namespace dlcache
