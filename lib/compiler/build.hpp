// Compiles a source into a cache.
#pragma once

#include "compiler/estimate.hpp"
#include "compiler/scan.hpp"
#include "store/cache_transaction.hpp"

namespace dlcache {

/// How much a build had to do. It counts only the images and masks of samples that were stored.
struct Work {
  std::int64_t images_decoded = 0;
  std::int64_t masks_decoded = 0;
  /// This counts depth maps and targets together.
  std::int64_t paired_decoded = 0;
  /// This counts shard and split files only.
  std::uint64_t bytes_written = 0;
  /// Whether the cache was already what the build would have made of it.
  bool unchanged = false;
};

/// What a build or a merge published, and what it did to get there.
struct BuildResult {
  Manifest manifest;
  /// These are the files that the cache no longer uses. If the build pruned, they are gone already.
  UnusedFiles unused;
  Work work;
  /// This holds the value `before` and `now` of each option that differs from the earlier cache's.
  Json changed_options;
};

/// Publishes the whole cache, or throws and changes nothing that readers see. Finished shards are
/// then kept for the next build. With `options.part`, it publishes only that part, in the part's
/// own folder, where it replaces an earlier run. Without `options.overwrite`, it refuses before it
/// compiles anything unless the cache is new or an earlier build of the same dataset. `scan` opens
/// the source, once the cache's lock is held.
BuildResult build_cache(const Path& source, const Path& cache, const BuildOptions& options,
                        Observer& observer,
                        const std::function<decltype(scan_source)>& scan = scan_source);

}  // namespace dlcache
