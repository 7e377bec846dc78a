// Pinned buffers that torch allocated ahead of time, for workers to make batches in. Workers cannot
// ask torch themselves, since that needs the GIL. The Python package decides which buffers to add.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "base/fork.hpp"
#include "bindings.hpp"

namespace dlcache::python {

/// A pool must outlive the work of any loader that takes from it. Any thread may call `take`, and
/// the other methods need the GIL.
class PinnedPool {
 public:
  /// Returns the smallest idle buffer that holds `bytes` and is less than four times as large, or
  /// null. A buffer that is released without being claimed returns to the pool.
  std::shared_ptr<std::byte> take(std::size_t bytes);

  /// `owner` keeps the memory alive. Idle buffers are dropped once more than `lifetime` others have
  /// been added after them.
  void add(nb::object owner, std::span<std::byte> memory, std::size_t lifetime);

  /// Returns the owner of a buffer from `take`, which then leaves the pool for good. Returns None
  /// for any other memory.
  nb::object claim(const std::shared_ptr<std::byte>& data);

  /// Drops the idle buffers.
  void clear() { drop_older_than(added_); }

 private:
  struct Buffer {
    std::span<std::byte> memory;
    /// This counts the buffers that were added before this one.
    std::size_t number = 0;
    /// This is the fork generation of the process that pinned the buffer.
    std::uint64_t generation = 0;
  };
  struct Deleter;

  void drop_older_than(std::size_t number);

  std::map<const std::byte*, nb::object> owners_;
  std::size_t added_ = 0;
  /// The fork-safe mutex guards this.
  std::vector<Buffer> idle_;
};

}  // namespace dlcache::python
