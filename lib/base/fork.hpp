// Keeps shared state usable in a forked child, which inherits memory but no threads.
#pragma once

#include <cstdint>
#include <mutex>

namespace dlcache {

/// Returns a process-wide mutex that is never held across a fork. Hold it briefly, and take no
/// other lock while holding it.
std::mutex& fork_safe_mutex();

/// A fork waits while any NoFork exists. Older kernels can lose the data of a direct read if the
/// process forks during it.
class NoFork {
 public:
  NoFork();
  NoFork(const NoFork&) = delete;
  NoFork& operator=(const NoFork&) = delete;
  ~NoFork();
};

/// Returns a number that differs between a process and its forked children.
std::uint64_t fork_generation();

}  // namespace dlcache
