// Reports damage in shard files, and marks those files for the next build or copy to repair.
#pragma once

#include <optional>
#include <vector>

#include "base/errors.hpp"
#include "store/format.hpp"

namespace dlcache {

/// Returns a message that advises verifying the cache, as a build does not read shards it keeps.
std::string damage_message(const Path& file, std::string_view how);

/// Returns the error's message without that advice, for a command that gives its own.
std::string without_advice(const Error& error);

/// Thrown when a chunk cannot be read from a shard file, or fails its checksum.
class DamagedShard : public Error {
 public:
  DamagedShard(const Path& file, std::string_view how);

  [[nodiscard]] const Path& file() const { return file_; }

 private:
  Path file_;
};

/// Reads chunks out of shard files, and keeps the last file open.
class ChunkReader {
 public:
  /// Returns the stored bytes, valid until the next call. Throws DamagedShard on a bad checksum.
  Bytes read(const Path& file, const Chunk& chunk);

 private:
  std::optional<File> file_;
  std::vector<std::byte> bytes_;
};

/// The mark is an empty file beside the damaged one. Returns false if it cannot be made.
bool mark_damaged(const Path& file);
bool is_marked_damaged(const Path& file);
void unmark_damaged(const Path& file);

/// Throws Error for a file that has a mark, ending with `advice` on how to repair the cache.
[[noreturn]] void fail_marked_damaged(const Path& file, std::string_view advice);

}  // namespace dlcache
