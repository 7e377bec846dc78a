// A shard file's bytes, and the ways of bringing them into memory. Any thread may use it.
//
// The file's first `held` bytes stay in the page cache once they are read. The rest is streamed:
// read past the page cache, or kept there only while it is pinned, so that it evicts nothing.
#pragma once

#include <atomic>
#include <vector>

#include "base/mapping.hpp"
#include "dlcache/array.hpp"

namespace dlcache {

class Pages {
 public:
  /// What direct reads need of offsets, lengths and memory.
  static constexpr std::int64_t kAlignment = 4096;

  Pages(Path path, std::uint64_t held);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] Bytes bytes() const { return mapping_.bytes(); }
  [[nodiscard]] std::int64_t held() const { return held_; }

  /// So much of what is held has been read already.
  [[nodiscard]] std::int64_t loaded() const { return loaded_.load(std::memory_order_relaxed); }

  /// Reads some more of what is held. False once there is no more.
  bool load_more();

  /// Reads a range into the mapping. Throws Error if it cannot.
  void load(Slice range) const;

  /// What is not held leaves the page cache when nothing near it is pinned any more.
  void pin(Slice range);
  void unpin(Slice range);

  /// Reads an aligned range into aligned memory, and leaves none of it in the page cache.
  void copy(Slice range, std::byte* out);

 private:
  /// Runs `use` on an open descriptor: a direct one, if the filesystem has those. False if the file
  /// can no longer be opened, or `use` says so.
  template <typename Use>
  bool with_descriptor(const Use& use);

  [[nodiscard]] Bytes part(Slice range) const;
  [[noreturn]] void fail_unreadable(Slice range) const;

  Path path_;
  Mapping mapping_;
  std::int64_t held_;
  std::atomic<std::int64_t> loaded_ = 0;
  std::vector<std::atomic<std::int32_t>> pins_;
  std::atomic<bool> direct_ = true;
  std::atomic<int> descriptor_ = -1;
};

}  // namespace dlcache
