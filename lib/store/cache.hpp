// One version of a cache, open for reading. A shard file's index is read on first use, and no lock
// is held for that, so any thread may use it and a fork cannot catch it halfway.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "store/manifest.hpp"
#include "store/shard_file.hpp"

namespace dlcache {

/// A sample's place.
struct Record {
  std::size_t shard = 0;
  std::int64_t row = 0;
};

class Cache {
 public:
  /// `verify` also checks raw pixels on their first use.
  Cache(const Path& path, std::string manifest_text, bool verify);
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache();

  /// Absolute, so that a later change of directory is harmless.
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] const Manifest& manifest() const { return manifest_; }
  [[nodiscard]] const std::string& manifest_text() const { return manifest_text_; }

  /// `number` counts the cache's samples, and must be below their total.
  [[nodiscard]] Record find(std::int64_t number) const;

  /// The numbers of a shard's samples.
  [[nodiscard]] Slice samples_of(std::size_t shard) const;

  /// Maps a file now, so that it stays readable here and in forked children even if it is pruned.
  /// Its first `bytes` are to stay in memory. Call this before the cache is used; any other file is
  /// mapped on first use. Throws Error if the file cannot be mapped or is marked as damaged.
  void hold(std::size_t shard, bool pixels, std::uint64_t bytes);

  [[nodiscard]] const Column& column(std::size_t shard, std::size_t field) const;
  [[nodiscard]] StoredValue value(Record record, std::size_t field, Reads* reads = nullptr) const;
  [[nodiscard]] std::string key(Record record) const;

  /// `pixels` needs a shard that has them.
  [[nodiscard]] const ShardFile& file(std::size_t shard, bool pixels) const;

  /// Throws Error for the first file that is missing or has the wrong size.
  void check_files() const;

 private:
  [[nodiscard]] const FileRef& ref_of(std::size_t shard, bool pixels) const;

  Path path_;
  std::string manifest_text_;
  Manifest manifest_;
  bool verify_;
  /// Each shard's first sample, and then the total.
  std::vector<std::int64_t> starts_;
  mutable GroupCache groups_;
  /// Owned. Two for each shard: its annotations, then its pixels.
  mutable std::vector<std::atomic<const ShardFile*>> files_;
  /// In the order of `files_`, and null for a file that `hold` was not called for.
  std::vector<std::shared_ptr<Pages>> held_;
};

}  // namespace dlcache
