// Recycles batch buffers, since getting fresh pages costs more than filling them.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace dlcache {

/// A pool is thread-safe, and must be owned by a shared_ptr. Its buffers may outlive it.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
 public:
  BufferPool() { keep(0); }
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

  /// Returns uninitialised memory, aligned to a cache line. It is recycled once it has no owner.
  /// `use` tells a batch's arrays apart, so that one whose size varies grows its own buffers.
  std::shared_ptr<std::byte> take(std::size_t bytes, std::size_t use = 0);

  /// Keeps at most this many idle buffers, and frees the rest.
  void keep(std::size_t buffers);

 private:
  struct Buffer {
    std::span<std::byte> memory;
    std::size_t use = 0;
  };

  /// Returns an idle buffer that is worth reusing, which may be too small, or else an empty one.
  std::span<std::byte> take_idle(std::size_t bytes, std::size_t use);
  void give_back(Buffer buffer);

  /// The fork-safe mutex guards these two.
  std::size_t max_idle_ = 0;
  /// The most recently used buffer is last.
  std::vector<Buffer> idle_;
};

}  // namespace dlcache
