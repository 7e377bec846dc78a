#include "pinned_pool.hpp"

#include <algorithm>

namespace dlcache::python {

struct PinnedPool::Deleter {
  /// This is null once the buffer is claimed.
  PinnedPool* pool;
  Buffer buffer;

  void operator()(std::byte* /*data*/) const {
    if (pool != nullptr) {
      const std::scoped_lock lock(fork_safe_mutex());
      pool->idle_.push_back(buffer);
    }
  }
};

std::shared_ptr<std::byte> PinnedPool::take(std::size_t bytes) {
  std::unique_lock lock(fork_safe_mutex());
  auto best = idle_.end();
  for (auto buffer = idle_.begin(); buffer != idle_.end(); ++buffer) {
    const std::size_t size = buffer->memory.size();
    // A forked child does not inherit pinned memory.
    const bool fits = size >= bytes && size / 4 < bytes && buffer->generation == fork_generation();
    // Of equal buffers the newest is taken, so that any surplus stays idle and is dropped.
    if (fits && (best == idle_.end() || size <= best->memory.size())) {
      best = buffer;
    }
  }
  if (best == idle_.end()) {
    return nullptr;
  }
  const Deleter deleter{this, *best};
  idle_.erase(best);
  lock.unlock();
  return {deleter.buffer.memory.data(), deleter};
}

void PinnedPool::add(nb::object owner, std::span<std::byte> memory, std::size_t lifetime) {
  owners_[memory.data()] = std::move(owner);
  const std::size_t number = added_++;
  {
    const std::scoped_lock lock(fork_safe_mutex());
    idle_.push_back({memory, number, fork_generation()});
  }
  drop_older_than(number - std::min(number, lifetime));
}

nb::object PinnedPool::claim(const std::shared_ptr<std::byte>& data) {
  auto* deleter = std::get_deleter<Deleter>(data);
  if (deleter == nullptr) {
    return nb::none();
  }
  deleter->pool = nullptr;
  return std::move(owners_.extract(data.get()).mapped());
}

void PinnedPool::drop_older_than(std::size_t number) {
  std::vector<const std::byte*> expired;
  {
    const std::scoped_lock lock(fork_safe_mutex());
    std::erase_if(idle_, [&](const Buffer& buffer) {
      if (buffer.number < number) {
        expired.push_back(buffer.memory.data());
      }
      return buffer.number < number;
    });
  }
  for (const std::byte* data : expired) {
    // Out of the map first, since freeing a tensor lets other threads run.
    const auto dropped = owners_.extract(data);
  }
}

}  // namespace dlcache::python
