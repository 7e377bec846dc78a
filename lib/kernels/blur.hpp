// Applies small filters. The target must have the source's size, dtype and channels, and must not
// overlap it. Past an edge the source is mirrored as often as needed, without repeating the pixel
// at the edge.
#pragma once

#include <span>

#include "kernels/canvas.hpp"

namespace dlcache {

/// Applies a separable filter. Each axis has an odd number of non-negative weights that sum to 1.
/// Symmetric weights are far quicker on uint8. There, outer taps that weigh under 0.001 in all are
/// merged with their neighbours, so a result is within one level rather than half of one.
void blur(const PixelView& source, std::span<const float> down, std::span<const float> across,
          const Canvas& target);

/// An offset in pixels.
struct Shift {
  int down = 0;
  int across = 0;
};

/// Sets each pixel to the mean of the source pixels at `shifts` from it. There are 1 to 255 shifts.
void average_shifts(const PixelView& source, std::span<const Shift> shifts, const Canvas& target);

}  // namespace dlcache
