// Checks every byte of a cache.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "store/cache.hpp"
#include "store/file_tasks.hpp"

namespace dlcache {

struct DamagedSample {
  /// Its position among all of the cache's samples.
  std::int64_t index = 0;
  /// Empty if it has none, or the keys are damaged too.
  std::string key;
};

struct DamagedFile {
  Path path;
  /// The first fault found in it.
  std::string message;
  /// How many samples cannot be read, and the first thousand of them.
  std::int64_t count = 0;
  std::vector<DamagedSample> samples;
};

/// Clears the damage mark of each shard file that is sound, since readers refuse marked files.
/// `on_progress` gets the bytes checked so far, about ten times a second, and may throw to give up.
std::vector<DamagedFile> verify_cache(const std::shared_ptr<const Cache>& cache, int jobs,
                                      const std::function<void(std::uint64_t)>& on_progress);

/// One of a manifest's files, with what it must hold.
struct CacheFile {
  FileRef ref;
  std::int64_t samples = 0;
};

/// Each file once, although equal shards or splits name the same one.
std::vector<CacheFile> distinct_files(const Manifest& manifest);

/// The first fault in one of `manifest`'s files as it lies in `cache`, which need have no others.
/// Without `pixels`, only the index of a file of pixels is read.
std::optional<std::string> find_damage(const Path& cache, const Manifest& manifest,
                                       const CacheFile& file, const StopPoint& stop,
                                       bool pixels = true);

}  // namespace dlcache
