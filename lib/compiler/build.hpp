// Compiles a source into a cache.
#pragma once

#include "compiler/estimate.hpp"
#include "store/draft.hpp"

namespace dlcache {

struct BuildResult {
  Manifest manifest;
  /// Already removed, if the build pruned.
  UnusedFiles unused;
};

/// Opens the source, and tells the observer what it holds.
std::unique_ptr<Source> scan_source(const Path& path, const SourceOptions& options,
                                    Observer& observer);

/// Throws Error if the cache surely needs more than `free_bytes`, and gives notice if it might.
void check_room(const Path& cache, const CodecEstimate& estimate, std::uint64_t free_bytes,
                Observer& observer);

/// Publishes the whole cache, or throws and leaves `cache` as it was. With `options.part`, it
/// publishes only that, in the part's own folder, where it replaces an earlier run.
BuildResult build_cache(const Path& source, const Path& cache, const BuildOptions& options,
                        Observer& observer);

}  // namespace dlcache
