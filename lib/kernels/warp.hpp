// Resamples an image through an affine or perspective matrix.
#pragma once

#include <array>
#include <span>

#include "kernels/canvas.hpp"

namespace dlcache {

/// Writes the columns `spans[y]` of each row y of `target`, which has the source's dtype and
/// channels. A span may be empty. `to_source` is a 3×3 matrix by rows, from the target's
/// coordinates to the source's, where pixel i covers [i, i + 1); its last row is positive within
/// the spans. A tap outside the source reads the nearest pixel inside. Unless `bilinear`, each
/// pixel is a copy of the one that its centre falls in, where a centre within 0.001 of an edge may
/// count for either side. Bilinear uint8 is within 1.5 levels of the exact result, even on noise.
/// A NaN or an infinity reaches only the pixels whose weight on it is not 0.
void warp(const PixelView& source, const std::array<double, 9>& to_source, bool bilinear,
          std::span<const Slice> spans, const Canvas& target);

}  // namespace dlcache
