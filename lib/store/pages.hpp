// Pages maps a shard file, and brings its bytes into memory. Any thread may use it.
//
// The file's first `held` bytes stay in the page cache once they are read. The rest is streamed so
// that it evicts nothing: it bypasses the page cache, or stays there only while it is pinned.
#pragma once

#include <atomic>
#include <vector>

#include "base/mapping.hpp"
#include "dlcache/array.hpp"

namespace dlcache {

class Pages {
 public:
  /// Direct reads need offsets, lengths and memory to be aligned to this many bytes.
  static constexpr std::int64_t kAlignment = 4096;

  /// If `is_marked`, the file counts as in use for as long as it is mapped.
  Pages(Path path, std::uint64_t held, bool is_marked = false);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] Bytes bytes() const { return mapping_.bytes(); }
  [[nodiscard]] std::int64_t held() const { return held_; }

  /// Returns how many of the held bytes have been read so far.
  [[nodiscard]] std::int64_t loaded() const { return loaded_.load(std::memory_order_relaxed); }

  /// Reads the next piece of the held bytes. Returns false once all are read.
  bool load_more();

  /// Reads a range into the mapping. Throws Error if it cannot.
  void load(Slice range) const;

  /// Bytes that are not held leave the page cache once nothing near them is pinned.
  void pin(Slice range);
  void unpin(Slice range);

  /// Reads an aligned range into aligned memory, and leaves none of it in the page cache.
  void copy(Slice range, std::byte* out);

 private:
  /// Runs `use` on an open descriptor, with O_DIRECT if the filesystem supports it. Returns false
  /// if the file can no longer be opened, or if `use` returns false.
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
