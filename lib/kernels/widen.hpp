// Converts a mask to the dtype that torch's losses take.
#pragma once

#include <cstdint>
#include <span>

#include "dlcache/array.hpp"

namespace dlcache {

/// Fills `out` from as many values of uint8, uint16, int16 or int32. `streaming` bypasses the
/// processor's caches, as in PixelTarget, and ends with a fence.
void widen_to_int64(const std::byte* values, DType dtype, std::span<std::int64_t> out,
                    bool streaming);

}  // namespace dlcache
