// The most recently decoded row groups, so that neighbouring rows share one decoding. Thread-safe.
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

  /// The `size` bytes that `decode` wrote for `key`, now or earlier.
  std::shared_ptr<const std::byte> get(const void* key, std::size_t size,
                                       const std::function<void(std::span<std::byte>)>& decode);

 private:
  std::unordered_map<const void*, std::shared_ptr<const std::byte>> groups_;
  /// Keys and sizes, oldest first.
  std::deque<std::pair<const void*, std::size_t>> order_;
  std::size_t bytes_ = 0;
};

}  // namespace dlcache
