// Lists the caches in a folder, and removes those that integrations made and nothing uses.
#pragma once

#include <optional>
#include <vector>

#include "store/cache_use.hpp"

namespace dlcache {

/// What `list_caches` finds out about one cache.
struct CacheEntry {
  Path path;
  /// This is unset if the cache is unfinished or damaged.
  std::optional<Manifest> manifest;
  /// Whether an integration made it, and will make it again if it is removed.
  bool is_automatic = false;
  /// This counts all the files of its shard folder, and `unused_bytes` those of earlier versions.
  std::uint64_t bytes = 0;
  std::uint64_t unused_bytes = 0;
  /// This is in seconds since 1970.
  std::int64_t last_use = 0;
  Use use = Use::unknown;
};

/// Returns the folder in which integrations keep their caches, as the environment chooses it.
Path automatic_cache_folder();

/// Returns the caches that lie directly in `folder`, or that folder if it is one, by their names.
std::vector<CacheEntry> list_caches(const Path& folder);

/// Removes an automatic cache, unless something reads or builds it. Returns its use, which is
/// `idle` if it was removed. With `assume_idle`, an unknown use counts as that.
Use remove_cache(const Path& cache, bool assume_idle);

/// Removes the files of earlier versions under the same conditions.
Use remove_earlier_versions(const Path& cache, bool assume_idle);

}  // namespace dlcache
