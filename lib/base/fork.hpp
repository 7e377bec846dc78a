// Keeping shared state usable in a forked child, which inherits memory but no threads.
#pragma once

#include <cstdint>
#include <mutex>

namespace dlcache {

/// A process-wide mutex that is never held across a fork. Hold it briefly, and take no other lock
/// while holding it.
std::mutex& fork_safe_mutex();

/// A fork waits while any of these exists. Older kernels can lose a direct read that a fork
/// overtakes.
class NoFork {
 public:
  NoFork();
  NoFork(const NoFork&) = delete;
  NoFork& operator=(const NoFork&) = delete;
  ~NoFork();
};

/// Differs between a process and its forked children.
std::uint64_t fork_generation();

}  // namespace dlcache
