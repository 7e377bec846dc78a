#include "batch/buffer_pool.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "base/arrays.hpp"
#include "base/errors.hpp"
#include "base/fork.hpp"

namespace dlcache {
namespace {

/// Below this, the allocator's own free lists do as well.
constexpr std::size_t kMinPooledBytes = std::size_t{128} << 10U;

/// Mapped directly, so that freeing it returns the memory to the system at once.
std::span<std::byte> map_buffer(std::size_t bytes) {
  // The kernel aligns a mapping for huge pages only if its length is a multiple of one.
  constexpr std::int64_t kHugePage = std::int64_t{2} << 20;
  const auto wanted = static_cast<std::int64_t>(bytes);
  const auto size =
      static_cast<std::size_t>(wanted > kHugePage ? round_up(wanted, kHugePage) : wanted);
  void* address = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) {
    fail("cannot allocate {} for a batch. Lower batch_size or prefetch_factor", human_bytes(bytes));
  }
  ::madvise(address, size, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(address), size};
}

void unmap_buffer(std::span<std::byte> buffer) { ::munmap(buffer.data(), buffer.size()); }

}  // namespace

BufferPool::~BufferPool() { std::ranges::for_each(idle_, unmap_buffer); }

std::shared_ptr<std::byte> BufferPool::take(std::size_t bytes) {
  if (bytes < kMinPooledBytes) {
    return allocate(bytes);
  }
  std::span<std::byte> buffer;
  {
    const std::scoped_lock lock(fork_safe_mutex());
    const auto fit =
        std::ranges::find_if(idle_.rbegin(), idle_.rend(), [&](std::span<std::byte> idle) {
          return idle.size() >= bytes && idle.size() / 2 <= bytes;
        });
    if (fit != idle_.rend()) {
      buffer = *fit;
      idle_.erase(std::next(fit).base());
    }
  }
  if (buffer.empty()) {
    buffer = map_buffer(bytes);
  }
  return {buffer.data(), [weak = weak_from_this(), buffer](std::byte* /*data*/) {
            if (const auto pool = weak.lock()) {
              pool->give_back(buffer);
            } else {
              unmap_buffer(buffer);
            }
          }};
}

void BufferPool::give_back(std::span<std::byte> buffer) {
  std::unique_lock lock(fork_safe_mutex());
  idle_.push_back(buffer);
  if (idle_.size() > max_idle_) {
    const auto oldest = idle_.front();
    idle_.erase(idle_.begin());
    lock.unlock();
    unmap_buffer(oldest);
  }
}

void BufferPool::keep(std::size_t buffers) {
  std::unique_lock lock(fork_safe_mutex());
  idle_.reserve(buffers + 1);  // A buffer comes back in a destructor, which must not allocate.
  max_idle_ = buffers;
  const auto end = idle_.end() - static_cast<std::ptrdiff_t>(std::min(buffers, idle_.size()));
  const std::vector surplus(idle_.begin(), end);
  idle_.erase(idle_.begin(), end);
  lock.unlock();
  std::ranges::for_each(surplus, unmap_buffer);
}

}  // namespace dlcache
