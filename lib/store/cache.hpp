// A Cache reads one version of a cache, or several such as one. It reads each shard file's index on
// first use without holding a lock, so any thread may use it and a fork cannot leave it half
// updated.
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

class Cache;

/// One of the caches that a joined Cache reads.
struct CachePart {
  struct JoinedField {
    /// The field's number in this cache.
    std::size_t number = 0;
    /// It is null if the values are read as they are stored.
    std::shared_ptr<const Renumbering> renumbering;
  };

  /// It is not a joined one itself.
  std::shared_ptr<const Cache> cache;
  /// These are in the order of the joined fields.
  std::vector<JoinedField> fields;
};

class Cache {
 public:
  /// If `verify` is true, raw pixels are also checked against their checksums on first use.
  Cache(const Path& path, std::string manifest_text, bool verify);
  /// Joins caches. `joined` lists the shards of each part in turn. The result has the first part's
  /// path and no manifest text, and `hold` and `check_files` are not for it.
  Cache(Manifest joined, std::vector<CachePart> parts);
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache();

  /// The path is absolute, so a later change of directory is harmless.
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] const Manifest& manifest() const { return manifest_; }
  [[nodiscard]] const std::string& manifest_text() const { return manifest_text_; }

  /// It is empty unless the cache is a joined one.
  [[nodiscard]] const std::vector<CachePart>& parts() const { return parts_; }
  /// Returns the number of the part that has this shard. It is 0 if the cache is not a joined one.
  [[nodiscard]] std::size_t part_of(std::size_t shard) const {
    return parts_.empty() ? 0 : owners_[shard].part;
  }

  /// Locates the sample with this number in the whole cache. `number` must be below the total.
  [[nodiscard]] Record find(std::int64_t number) const;

  /// Returns the range of sample numbers in a shard.
  [[nodiscard]] Slice samples_of(std::size_t shard) const;

  /// Maps a file now, so that it stays readable here and in forked children even if it is pruned.
  /// Its first `bytes` are to stay in memory. Call this before the cache is used; any other file is
  /// mapped on first use. Throws Error if the file cannot be mapped or is marked as damaged.
  void hold(std::size_t shard, bool pixels, std::uint64_t bytes);

  /// A column has the values as they are stored, and the next two have them renumbered.
  [[nodiscard]] const Column& column(std::size_t shard, std::size_t field) const;
  [[nodiscard]] StoredValue value(Record record, std::size_t field, Reads* reads = nullptr) const;
  /// Works like `Column::plain_row`.
  [[nodiscard]] const std::byte* plain_row(Record record, std::size_t field, std::size_t bytes,
                                           const Reads* reads) const;
  [[nodiscard]] std::string key(Record record) const;

  /// Returns the shard's file of pixels or of annotations. If `pixels`, the shard must have images.
  [[nodiscard]] const ShardFile& file(std::size_t shard, bool pixels) const;

  /// Throws Error for the first file that is missing or has the wrong size.
  void check_files() const;

 private:
  /// Locates a joined cache's shard by its part, and its number in that part.
  struct Owner {
    std::size_t part = 0;
    std::size_t shard = 0;
  };

  [[nodiscard]] const Renumbering* renumbering(std::size_t shard, std::size_t field) const;
  [[nodiscard]] const FileRef& ref_of(std::size_t shard, bool pixels) const;

  Path path_;
  std::string manifest_text_;
  Manifest manifest_;
  bool verify_ = true;
  /// Only on a local disk are held files marked as in use. A server would be asked for each lock.
  bool is_local_ = false;
  /// Holds each shard's first sample number, and then the total.
  std::vector<std::int64_t> starts_;
  mutable GroupCache groups_;
  /// The Cache owns these files. Each shard has two: its annotations, and then its pixels.
  mutable std::vector<std::atomic<const ShardFile*>> files_;
  /// These are in the order of `files_`. An entry is null unless `hold` was called for its file.
  std::vector<std::shared_ptr<Pages>> held_;
  std::vector<CachePart> parts_;
  /// A joined cache has one of these for each shard, and no files of its own.
  std::vector<Owner> owners_;
};

}  // namespace dlcache
