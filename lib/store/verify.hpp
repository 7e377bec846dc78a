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

/// A sample that cannot be read.
struct DamagedSample {
  /// This is the sample's position among all of the cache's samples.
  std::int64_t index = 0;
  /// The key is empty if the sample has none, or if the keys are damaged too.
  std::string key;
};

/// A file that failed verification.
struct DamagedFile {
  Path path;
  /// Describes the first fault found in the file.
  std::string message;
  /// `count` samples cannot be read, and `samples` lists the first thousand of them.
  std::int64_t count = 0;
  std::vector<DamagedSample> samples;
};

/// Returns the damaged files, and clears the mark of each intact one, since readers refuse marked
/// files. `on_progress` gets the bytes checked, about ten times a second, and may throw to give up.
std::vector<DamagedFile> verify_cache(const std::shared_ptr<const Cache>& cache, int jobs,
                                      const std::function<void(std::uint64_t)>& on_progress);

/// One of a manifest's files, with the number of samples that it must hold.
struct CacheFile {
  FileRef ref;
  std::int64_t samples = 0;
};

/// Returns each of the manifest's files once, even if equal shards or splits share it.
std::vector<CacheFile> distinct_files(const Manifest& manifest);

/// Returns the first fault in one of `manifest`'s files as it lies in `cache`, which may lack the
/// other files. If `pixels` is false, only the index of a file of pixels is read.
std::optional<std::string> find_damage(const Path& cache, const Manifest& manifest,
                                       const CacheFile& file, const StopPoint& stop,
                                       bool pixels = true);

}  // namespace dlcache
