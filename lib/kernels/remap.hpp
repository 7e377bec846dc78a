// Resamples an image through a smooth field of displacements.
#pragma once

#include <span>

#include "kernels/canvas.hpp"

namespace dlcache {

/// Displacements at the nodes of a grid. Between the nodes they are interpolated bilinearly.
struct MeshView {
  /// The coordinates of the grid's lines, where pixel i covers [i, i + 1). Each list ascends and
  /// has at least two, and the grid holds the centre of every pixel.
  std::span<const float> xs, ys;
  /// The point (x, y) of the target shows the source at (x + dx, y + dy). These are stored by rows.
  std::span<const float> dx, dy;
};

/// Fills `target`, which has the source's size, dtype and channels, and does not overlap it. A
/// pixel whose centre lands outside the source gets `fill`, which has a value for each channel. Any
/// other is sampled as by `warp`.
void remap(const PixelView& source, const MeshView& mesh, bool bilinear,
           std::span<const float> fill, const Canvas& target);

}  // namespace dlcache
