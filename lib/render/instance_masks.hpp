// Polygons as masks. A cell belongs to an instance if its centre is inside one of its rings.
#pragma once

#include "plan/labels.hpp"

namespace dlcache {

/// Cells of `stride` pixels a side.
struct MaskGrid {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t stride = 1;
  /// As in RenderPolygons.
  double margin = 0;
};

/// One plane of 0 and 1 for each instance.
void render_instance_masks(const Labels& labels, MaskGrid grid, std::uint8_t* out);

/// One plane, with 0 for none and otherwise the instance's number from 1. Smaller ones lie on top.
void render_instance_map(const Labels& labels, MaskGrid grid, std::int32_t* out);

}  // namespace dlcache
