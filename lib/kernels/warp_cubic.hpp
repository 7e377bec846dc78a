// Resamples an image through an affine or perspective matrix, with a bicubic filter.
#pragma once

#include <array>
#include <span>

#include "kernels/canvas.hpp"

namespace dlcache {

/// The parameter of the cubic filter, which is the one that Pillow's `transform` has.
inline constexpr float kWarpCubic = -1;

/// Works like `warp`, but each pixel is a weighted sum of 4×4 source pixels. Integer results are
/// rounded and clipped to their dtype. On noise, uint8 RGB is within 3 levels of the exact result,
/// and 0.4 on average.
void warp_cubic(const PixelView& source, const std::array<double, 9>& to_source,
                std::span<const Slice> spans, const Canvas& target);

}  // namespace dlcache
