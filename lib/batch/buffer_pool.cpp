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

void unmap_buffer(std::span<std::byte> buffer) { ::munmap(buffer.data(), buffer.size()); }

/// Mapped directly, so that freeing it returns the memory to the system at once. The pages of `old`
/// become its first ones.
std::span<std::byte> map_buffer(std::size_t bytes, std::span<std::byte> old) {
  // The kernel aligns a mapping for huge pages only if its length is a multiple of one.
  constexpr std::int64_t kHugePage = std::int64_t{2} << 20;
  const auto wanted = static_cast<std::int64_t>(bytes);
  const auto size =
      static_cast<std::size_t>(wanted > kHugePage ? round_up(wanted, kHugePage) : wanted);
  void* address = old.empty() ? ::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                              : ::mremap(old.data(), old.size(), size, MREMAP_MAYMOVE);
  if (address == MAP_FAILED) {
    unmap_buffer(old);
    fail("cannot allocate {} for a batch. Lower batch_size or prefetch_factor", human_bytes(bytes));
  }
  ::madvise(address, size, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(address), size};
}

}  // namespace

BufferPool::~BufferPool() { std::ranges::for_each(idle_, unmap_buffer, &Buffer::memory); }

std::span<std::byte> BufferPool::take_idle(std::size_t bytes, std::size_t use) {
  const std::scoped_lock lock(fork_safe_mutex());
  const auto newest = [&](const auto& suits) {
    return std::ranges::find_if(idle_.rbegin(), idle_.rend(), suits);
  };
  auto found = newest([&](const Buffer& idle) {
    return idle.memory.size() >= bytes && idle.memory.size() / 2 <= bytes;
  });
  if (found == idle_.rend()) {
    found = newest(
        [&](const Buffer& idle) { return idle.use == use && idle.memory.size() / 8 <= bytes; });
  }
  if (found == idle_.rend()) {
    return {};
  }
  const std::span<std::byte> memory = found->memory;
  idle_.erase(std::next(found).base());
  return memory;
}

std::shared_ptr<std::byte> BufferPool::take(std::size_t bytes, std::size_t use) {
  if (bytes < kMinPooledBytes) {
    return allocate(bytes);
  }
  std::span<std::byte> buffer = take_idle(bytes, use);
  if (buffer.size() < bytes) {
    buffer = map_buffer(bytes, buffer);
  }
  return {buffer.data(), [weak = weak_from_this(), buffer, use](std::byte* /*data*/) {
            if (const auto pool = weak.lock()) {
              pool->give_back({buffer, use});
            } else {
              unmap_buffer(buffer);
            }
          }};
}

void BufferPool::give_back(Buffer buffer) {
  std::unique_lock lock(fork_safe_mutex());
  idle_.push_back(buffer);
  if (idle_.size() > max_idle_) {
    const auto oldest = idle_.front();
    idle_.erase(idle_.begin());
    lock.unlock();
    unmap_buffer(oldest.memory);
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
  std::ranges::for_each(surplus, unmap_buffer, &Buffer::memory);
}

}  // namespace dlcache
