// A Mesh bends an image by a smooth field of displacements, which no matrix can describe.
#pragma once

#include <vector>

#include "plan/geometry.hpp"

namespace dlcache {

/// Displacements at the nodes of a grid, between which they are interpolated bilinearly. The point
/// (x, y) of the output shows the input at (x + dx, y + dy).
struct Mesh {
  /// The coordinates of the grid's lines. Each list ascends and has at least two, and the grid
  /// covers the image.
  std::vector<float> xs, ys;
  /// These have a value for each node, row by row.
  std::vector<float> dx = {}, dy = {};
  /// Whether dx depends only on x, and dy only on y.
  bool is_separable = false;

  /// Returns the point of the input that this point of the output shows.
  [[nodiscard]] Point to_input(Point output) const;

  /// Returns a point of the output that shows this point of the input. Where the mesh folds over
  /// itself, there are several.
  [[nodiscard]] Point to_output(Point input) const;

  /// Returns the mesh that bends an image of `factor` times the size in the same way.
  [[nodiscard]] Mesh enlarged(float factor) const;
};

}  // namespace dlcache
