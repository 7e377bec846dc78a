// Rasterises polygons. A cell belongs to an instance if its centre is inside one of its rings.
#pragma once

#include "plan/labels.hpp"

namespace dlcache {

/// A grid of height × width square cells, each of which is `stride` pixels wide.
struct MaskGrid {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t stride = 1;
  /// A cell also counts if the polygon is within this many pixels of its centre, along either axis.
  double margin = 0;
};

/// Writes a plane for each instance, with 1 in its cells and 0 elsewhere.
void render_instance_masks(const Labels& labels, MaskGrid grid, std::uint8_t* out);

/// Writes one plane of instance numbers from 1, with 0 for none. Smaller instances lie on top.
void render_instance_map(const Labels& labels, MaskGrid grid, std::int32_t* out);

}  // namespace dlcache
