// Scales, casts and lays out finished rows, as the last step of a pass.
#pragma once

#include "kernels/pixels.hpp"

namespace dlcache {

/// Writes `rows` into `target`, which has the same width, starting at row `top`. The target has
/// their dtype or a floating-point one, rounded to nearest with ties to even. Streamed stores need
/// a fence before another thread reads them.
void store_rows(const PixelView& rows, std::int64_t top, const PixelTarget& target);

}  // namespace dlcache
