// Defines the constants and records of the cache format, which formats/README.md specifies.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/checksum.hpp"
#include "base/file.hpp"

namespace dlcache {

static_assert(std::endian::native == std::endian::little, "indexes are used in place");

inline constexpr std::uint64_t kFormatVersion = 1;

inline constexpr std::string_view kManifestName = "manifest.json";
inline constexpr std::string_view kLockName = "dlcache.lock";
inline constexpr std::string_view kShardFolder = "shards";

inline constexpr std::string_view kShardMagic = "DLCSHARD";
inline constexpr std::string_view kSplitMagic = "DLCSPLIT";
/// A file's header holds the magic number and the version.
inline constexpr std::size_t kHeaderBytes = 16;
inline constexpr std::size_t kChunkAlignment = 64;

/// This bit is set in an index entry's `place` if the value has chunks of its own.
inline constexpr std::uint64_t kLargeValue = std::uint64_t{1} << 63U;

/// A row of a column's chunk table.
struct Chunk {
  std::uint64_t offset;
  std::uint64_t stored_size;
  /// This is the size after decoding.
  std::uint64_t size;
  /// The checksum covers the stored bytes.
  std::uint64_t checksum;
};

/// A file in the shard folder, which is named by its checksum.
struct FileRef {
  static constexpr std::string_view kPixels = ".pixels";
  static constexpr std::string_view kAnnotations = ".annotations";
  static constexpr std::string_view kSplit = ".split";

  std::string_view extension;
  std::string checksum;
  std::uint64_t size = 0;

  [[nodiscard]] Path in(const Path& cache) const {
    return cache / kShardFolder / (checksum + std::string(extension));
  }
};

std::string file_header(std::string_view magic);

/// Throws Error unless `content` starts with `file_header(magic)` and has the size in `ref`.
void check_header(const Path& path, Bytes content, std::string_view magic, const FileRef& ref);

/// Throws Error unless a file of `size` bytes can be the one that the manifest names.
void check_size(const Path& path, std::uint64_t size, const FileRef& ref);

/// Throws `"<path>" is damaged: <how>`, and what to do about it.
[[noreturn]] void fail_damaged(const Path& path, std::string_view how);

}  // namespace dlcache
