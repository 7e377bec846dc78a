// Joins the parts of a build into one cache, by renaming their shards.
#pragma once

#include "compiler/build.hpp"

namespace dlcache {

struct MergeOptions {
  /// This many files are checked at once.
  int jobs = 1;
  /// Whether to check only the indexes and annotations, and read no pixels.
  bool quick = false;
  bool prune = false;
  /// Whether to replace a cache that is not an earlier build of the same dataset.
  bool overwrite = false;
};

/// Waits for the parts that are running, publishes the whole cache and removes the parts. If it
/// throws or is killed before it publishes, readers see no change and it can be run again.
BuildResult merge_parts(const Path& cache, const MergeOptions& options, Observer& observer);

}  // namespace dlcache
