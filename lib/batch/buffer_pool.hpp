// Recycles batch buffers, since fresh pages cost more than filling them. Thread-safe.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace dlcache {

/// Owned through a shared_ptr. Its buffers may outlive it.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
 public:
  BufferPool() { keep(0); }
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

  /// Uninitialised and aligned to a cache line. It comes back when its last owner is gone.
  std::shared_ptr<std::byte> take(std::size_t bytes);

  /// Keeps at most this many idle buffers, and frees the rest.
  void keep(std::size_t buffers);

 private:
  void give_back(std::span<std::byte> buffer);

  // Guarded by the fork-safe mutex.
  std::size_t most_idle_ = 0;
  /// The most recently used is last.
  std::vector<std::span<std::byte>> idle_;
};

}  // namespace dlcache
