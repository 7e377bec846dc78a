// Extends an axis past its ends by mirroring it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace dlcache {

/// Returns the index that `at` mirrors. The pixel at the edge is not repeated, so -1 gives 1.
inline std::int64_t mirror(std::int64_t at, std::int64_t size) {
  if (at >= 0 && at < size) {
    return at;
  }
  const std::int64_t period = std::max<std::int64_t>(2 * (size - 1), 1);
  const std::int64_t phase = std::abs(at) % period;
  return std::min(phase, period - phase);
}

}  // namespace dlcache
