// Compiles a source into a cache.
#pragma once

#include "compiler/estimate.hpp"
#include "store/cache_transaction.hpp"

namespace dlcache {

/// Of the samples that a build stored.
struct Work {
  std::int64_t images_decoded = 0;
  std::int64_t masks_decoded = 0;
  /// Of shard and split files.
  std::uint64_t bytes_written = 0;
  /// The cache was already what the build would make of it.
  bool unchanged = false;
};

struct BuildResult {
  Manifest manifest;
  /// Already removed, if the build pruned.
  UnusedFiles unused;
  Work work;
  /// For each option that differs from the earlier cache's, its value `before` and `now`.
  Json changed_options;
};

/// Opens the source, and tells the observer what it holds.
std::unique_ptr<Source> scan_source(const Path& path, const SourceOptions& options,
                                    Observer& observer);

/// Publishes the whole cache, or throws and leaves what readers see as it was; the shards that it
/// finished then stay for the next build. With `options.part`, it publishes only that, in the
/// part's own folder, where it replaces an earlier run. Without `options.overwrite`, it refuses
/// before it compiles anything unless the cache is new or an earlier build of the same dataset.
/// `scan` opens the source, once the cache's lock is held.
BuildResult build_cache(const Path& source, const Path& cache, const BuildOptions& options,
                        Observer& observer,
                        const std::function<decltype(scan_source)>& scan = scan_source);

}  // namespace dlcache
