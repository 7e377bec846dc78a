#include "pinned_stock.hpp"

#include <algorithm>

namespace dlcache::python {

struct PinnedStock::Loan {
  /// Null once claimed.
  PinnedStock* stock;
  Buffer buffer;

  void operator()(std::byte* /*data*/) const {
    if (stock != nullptr) {
      const std::scoped_lock lock(fork_safe_mutex());
      stock->idle_.push_back(buffer);
    }
  }
};

std::shared_ptr<std::byte> PinnedStock::take(std::size_t bytes) {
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
  const Loan loan{this, *best};
  idle_.erase(best);
  lock.unlock();
  return {loan.buffer.memory.data(), loan};
}

void PinnedStock::add(nb::object owner, std::span<std::byte> memory, std::size_t lifetime) {
  owners_[memory.data()] = std::move(owner);
  const std::size_t number = added_++;
  {
    const std::scoped_lock lock(fork_safe_mutex());
    idle_.push_back({memory, number, fork_generation()});
  }
  drop_older_than(number - std::min(number, lifetime));
}

nb::object PinnedStock::claim(const std::shared_ptr<std::byte>& data) {
  auto* loan = std::get_deleter<Loan>(data);
  if (loan == nullptr) {
    return nb::none();
  }
  loan->stock = nullptr;
  return std::move(owners_.extract(data.get()).mapped());
}

void PinnedStock::drop_older_than(std::size_t number) {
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
