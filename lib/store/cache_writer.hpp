// A CacheWriter puts encoded samples into shards and splits, and publishes them. Only one thread
// may use it at a time. After it throws, only its destructor may run, unless the exception came
// from a streamed value's source.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "store/shard_writer.hpp"

namespace dlcache {

class CacheWriter {
 public:
  /// Limits the memory that an open shard's index takes.
  static constexpr std::int64_t kMaxShardRows = std::int64_t{1} << 18U;
  static constexpr std::uint64_t kMaxShardBytes = std::uint64_t{1} << 30U;

  /// `manifest` supplies the classes, the metadata, and checked fields with their codecs.
  /// `transaction` must outlive this.
  CacheWriter(CacheTransaction& transaction, Manifest manifest);
  CacheWriter(const CacheWriter&) = delete;
  CacheWriter& operator=(const CacheWriter&) = delete;
  ~CacheWriter() = default;

  [[nodiscard]] const Manifest& manifest() const { return manifest_; }
  [[nodiscard]] std::int64_t samples() const { return samples_; }

  /// Adds a sample, with its values in field order. If a streamed source throws, nothing is added.
  void add(std::span<const EncodedValue> values, std::string_view key,
           std::span<const std::string> splits);

  /// Appends the shards and splits of `other`, the manifest of `cache`, which has the same fields.
  /// The caller moves its shard files here before the commit.
  void add_shards(const Path& cache, const Manifest& other);

  /// Ends the open shard here, before it reaches a limit.
  void end_shard();

  /// Publishes the cache, and returns the files of earlier versions. `prune` also removes those.
  UnusedFiles commit(Json build, bool prune);

 private:
  /// The files of the shard that is being written.
  struct OpenShard {
    OpenShard(CacheTransaction& transaction, std::span<const Field> fields);

    /// Writes the chunks of all the streamed values, or of none.
    void pull(std::span<const EncodedValue> values);

    ShardFileWriter annotations;
    std::optional<ShardFileWriter> pixels;
    /// Holds the file and the column number of each field, and then of the keys.
    std::vector<std::pair<ShardFileWriter*, std::size_t>> columns;
    std::int64_t rows = 0;
    std::uint64_t bytes = 0;
  };

  void add_to_split(const std::string& name, std::int64_t sample);
  FileRef write_list(std::span<const Slice> ranges);

  CacheTransaction* transaction_;
  Manifest manifest_;
  std::optional<OpenShard> shard_;
  std::int64_t samples_ = 0;
};

}  // namespace dlcache
