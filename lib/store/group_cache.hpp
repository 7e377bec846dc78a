// A GroupCache keeps recently decoded row groups for neighbouring rows to share. It is thread-safe.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <unordered_map>

namespace dlcache {

class GroupCache {
 public:
  static constexpr std::size_t kMaxGroup = std::size_t{64} << 20U;

  /// Returns the `size` bytes for `key`, and calls `decode` to fill them if they are not cached.
  std::shared_ptr<const std::byte> get(const void* key, std::size_t size,
                                       const std::function<void(std::span<std::byte>)>& decode);

 private:
  std::unordered_map<const void*, std::shared_ptr<const std::byte>> groups_;
  /// Holds the keys and sizes, oldest first.
  std::deque<std::pair<const void*, std::size_t>> order_;
  std::size_t bytes_ = 0;
};

}  // namespace dlcache
