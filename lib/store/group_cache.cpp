#include "store/group_cache.hpp"

#include "base/arrays.hpp"
#include "base/fork.hpp"

namespace dlcache {

std::shared_ptr<const std::byte> GroupCache::get(
    const void* key, std::size_t size, const std::function<void(std::span<std::byte>)>& decode) {
  constexpr std::size_t kBudget = std::size_t{32} << 20U;
  std::unique_lock lock(fork_safe_mutex());
  if (const auto found = groups_.find(key); found != groups_.end()) {
    return found->second;
  }
  lock.unlock();
  auto group = allocate(size);
  decode({group.get(), size});
  lock.lock();
  if (groups_.emplace(key, group).second) {
    order_.emplace_back(key, size);
    for (bytes_ += size; bytes_ > kBudget && order_.size() > 1; order_.pop_front()) {
      groups_.erase(order_.front().first);
      bytes_ -= order_.front().second;
    }
  }
  return group;
}

}  // namespace dlcache
