// Chooses the boundaries between shards of images.
#pragma once

#include <algorithm>

#include "base/checksum.hpp"
#include "store/cache_writer.hpp"

namespace dlcache {

/// Returns whether a shard ends after this sample. That depends on the sample alone, so adding
/// another sample moves no boundary.
inline bool ends_shard(std::string_view key, std::size_t raw_bytes) {
  // Shards average 256 MiB of raw pixels, and one in fifty reaches a limit of CacheWriter.
  constexpr std::uint64_t kMeanBytes = CacheWriter::kMaxShardBytes / 4;
  constexpr std::uint64_t kMinBytes = CacheWriter::kMaxShardBytes / CacheWriter::kMaxShardRows;
  return checksum64(bytes_of(key)) / (UINT64_MAX / kMeanBytes) <
         std::max<std::uint64_t>(raw_bytes, kMinBytes);
}

}  // namespace dlcache
