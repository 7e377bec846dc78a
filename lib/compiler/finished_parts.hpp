// Reads the parts that wait in a cache, and makes sure that they are one build's.
#pragma once

#include "compiler/cuts.hpp"
#include "store/manifest.hpp"

namespace dlcache {

struct FinishedPart {
  Part part;
  Path path;
  /// Without shards, its fields mean nothing.
  Manifest manifest;
  PartPlan plan;
};

/// All of them, in order. Throws Error that names any that are missing or do not belong.
std::vector<FinishedPart> read_finished_parts(const Path& cache);

}  // namespace dlcache
