// A Cache reads one version of a cache. It reads each shard file's index on first use without
// holding a lock, so any thread may use it and a fork cannot leave it half updated.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "store/manifest.hpp"
#include "store/shard_file.hpp"

namespace dlcache {

/// Locates a sample by its shard and its row in that shard.
struct Record {
  std::size_t shard = 0;
  std::int64_t row = 0;
};

class Cache {
 public:
  /// If `verify` is true, raw pixels are also checked against their checksums on first use.
  Cache(const Path& path, std::string manifest_text, bool verify);
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache();

  /// The path is absolute, so a later change of directory is harmless.
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] const Manifest& manifest() const { return manifest_; }
  [[nodiscard]] const std::string& manifest_text() const { return manifest_text_; }

  /// Locates the sample with this number in the whole cache. `number` must be below the total.
  [[nodiscard]] Record find(std::int64_t number) const;

  /// Returns the range of sample numbers in a shard.
  [[nodiscard]] Slice samples_of(std::size_t shard) const;

  /// Maps a file now, so that it stays readable here and in forked children even if it is pruned.
  /// Its first `bytes` are to stay in memory. Call this before the cache is used; any other file is
  /// mapped on first use. Throws Error if the file cannot be mapped or is marked as damaged.
  void hold(std::size_t shard, bool pixels, std::uint64_t bytes);

  [[nodiscard]] const Column& column(std::size_t shard, std::size_t field) const;
  [[nodiscard]] StoredValue value(Record record, std::size_t field, Reads* reads = nullptr) const;
  [[nodiscard]] std::string key(Record record) const;

  /// Returns the shard's file of pixels or of annotations. If `pixels`, the shard must have images.
  [[nodiscard]] const ShardFile& file(std::size_t shard, bool pixels) const;

  /// Throws Error for the first file that is missing or has the wrong size.
  void check_files() const;

 private:
  [[nodiscard]] const FileRef& ref_of(std::size_t shard, bool pixels) const;

  Path path_;
  std::string manifest_text_;
  Manifest manifest_;
  bool verify_;
  /// Only on a local disk are held files marked as in use. A server would be asked for each lock.
  bool is_local_;
  /// Holds each shard's first sample number, and then the total.
  std::vector<std::int64_t> starts_;
  mutable GroupCache groups_;
  /// The Cache owns these files. Each shard has two: its annotations, and then its pixels.
  mutable std::vector<std::atomic<const ShardFile*>> files_;
  /// These are in the order of `files_`. An entry is null unless `hold` was called for its file.
  std::vector<std::shared_ptr<Pages>> held_;
};

}  // namespace dlcache
