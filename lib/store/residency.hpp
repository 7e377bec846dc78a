// How much of a dataset is held in memory.
#pragma once

#include <cstdint>
#include <memory>

#include "dlcache/dataset.hpp"
#include "store/cache.hpp"
#include "store/rows.hpp"

namespace dlcache {

/// The most that `automatic` holds. Half is left for the model and the batches.
constexpr std::uint64_t usual_budget(std::uint64_t available) { return available / 2; }

constexpr bool fits_in_ram(std::uint64_t bytes, std::uint64_t available) {
  return bytes <= usual_budget(available);
}

/// Settles the options as `ram`, or as `disk` with a budget, and maps each file that has any of
/// `rows`, a split. The same share of each is held, and a thread reads that until it is done or the
/// cache is closed. Returns the size of those files. Throws Error if what is to be held cannot fit,
/// or if one of the files is marked as damaged.
std::uint64_t apply_cache_mode(const std::shared_ptr<Cache>& cache, const Rows& rows,
                               DatasetOptions& options);

}  // namespace dlcache
