// Keeps the blocks that all streams have decompressed last, within one budget. It is thread-safe.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace dlcache {

class BlockCache {
 public:
  static constexpr std::size_t kBlockBytes = std::size_t{32} << 10U;

  using Block = std::shared_ptr<const std::string>;
  /// This is the number of a stream, and that of a block within it.
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  /// Returns null if the block is not kept.
  Block find(const Key& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = places_.find(key);
    if (found == places_.end()) {
      return nullptr;
    }
    blocks_.splice(blocks_.begin(), blocks_, found->second);
    return blocks_.front().second;
  }

  void put(const Key& key, Block block) {
    const std::scoped_lock lock(mutex_);
    if (places_.contains(key)) {
      return;
    }
    places_[key] = blocks_.emplace(blocks_.begin(), key, std::move(block));
    if (blocks_.size() > kMaxBlocks) {
      places_.erase(blocks_.back().first);
      blocks_.pop_back();
    }
  }

 private:
  /// This holds one of ImageNet's classes, whose files a tar has together but in any order.
  static constexpr std::size_t kMaxBlocks = (std::size_t{192} << 20U) / kBlockBytes;

  std::mutex mutex_;
  /// The most recently used is first.
  std::list<std::pair<Key, Block>> blocks_;
  std::map<Key, decltype(blocks_)::iterator> places_;
};

}  // namespace dlcache
