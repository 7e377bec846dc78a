// Reads the parts that wait in a cache, and makes sure that they are one build's.
#pragma once

#include "compiler/partition.hpp"
#include "store/manifest.hpp"

namespace dlcache {

struct FinishedPart {
  BuildPart part;
  Path path;
  /// Without shards, its fields mean nothing.
  Manifest manifest;
  PartPlan plan;
};

/// The end of a sentence of advice: "run", and on a line of its own the command for the first of
/// `parts`, with the source and options that `build` records.
std::string advise_parts(const Path& cache, const Json& build, std::span<const BuildPart> parts);

/// All of them, in order. Throws Error that names any that are missing or do not belong.
std::vector<FinishedPart> read_finished_parts(const Path& cache);

}  // namespace dlcache
