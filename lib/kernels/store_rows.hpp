// The last step of a pass: scaling, casting and laying out finished rows.
#pragma once

#include "kernels/pixels.hpp"

namespace dlcache {

/// Writes `rows` into `target`, which is as wide, from its row `top` down. The target has their
/// dtype or a floating-point one, which rounds to the nearest even value. Streamed stores need a
/// fence before another thread reads them.
void store_rows(const PixelView& rows, std::int64_t top, const PixelTarget& target);

}  // namespace dlcache
