// Decides how much of a dataset is held in memory.
#pragma once

#include <cstdint>
#include <memory>

#include "dlcache/dataset.hpp"
#include "store/cache.hpp"
#include "store/rows.hpp"

namespace dlcache {

/// Returns the most that `automatic` holds. Half is left for the model and the batches.
constexpr std::uint64_t usual_budget(std::uint64_t available) { return available / 2; }

constexpr bool fits_in_ram(std::uint64_t bytes, std::uint64_t available) {
  return bytes <= usual_budget(available);
}

/// Resolves `options` to `ram`, or to `disk` with a budget, and maps each file that has a row of
/// any of the splits. It holds the same fraction of each file, which a thread reads until it
/// is done or the cache is closed. Returns the size of those files. Throws Error if the held bytes
/// cannot fit in memory, or if a file is marked as damaged.
std::uint64_t apply_cache_mode(const std::shared_ptr<Cache>& cache, std::span<const Rows> splits,
                               DatasetOptions& options);

}  // namespace dlcache
