// Reads the parts of a cache that are waiting to be merged, and checks that they are one build's.
#pragma once

#include "compiler/partition.hpp"
#include "store/manifest.hpp"

namespace dlcache {

/// A part that has been built and published in its own folder, `path`.
struct FinishedPart {
  BuildPart part;
  Path path;
  /// If the part has no shards, the manifest's fields are only a placeholder.
  Manifest manifest;
  PartPlan plan;
};

/// Returns the end of a sentence of advice: "run" and, on a line of its own, the command that
/// builds the first of `parts` with the source and options that `build` records.
std::string advise_parts(const Path& cache, const Json& build, std::span<const BuildPart> parts);

/// Returns all the parts in order. Throws Error, naming any that are missing or do not belong.
std::vector<FinishedPart> read_finished_parts(const Path& cache);

}  // namespace dlcache
