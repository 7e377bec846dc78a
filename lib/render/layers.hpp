// Renders the layers of a warp or a mosaic. Any thread may call these.
#pragma once

#include "kernels/canvas.hpp"
#include "kernels/pixel_rows.hpp"
#include "plan/image_plan.hpp"

namespace dlcache {

/// Where a layer is visible, and what it reads.
struct Footprint {
  /// These hold every pixel of the result whose centre is within the layer's limits.
  Slice rows, columns;
  /// These hold every source pixel that those pixels read.
  Slice source_rows, source_columns;
};

/// Returns nothing if the layer is not visible in the result of its pass.
std::optional<Footprint> find_footprint(const Layer& layer, const ImagePass& pass);

/// Fills at least the pixels of the canvas that the pass's layers will not cover.
void fill_around(const ImagePass& pass, const Canvas& canvas);

/// `pixels` are the footprint's part of the source, and `canvas` is the whole result.
void render_layer(const Layer& layer, const Footprint& footprint, const PixelRows& pixels,
                  WarpFilter filter, const Canvas& canvas);

/// Returns a target that writes values into the canvas unchanged.
PixelTarget target_of(const Canvas& canvas);

}  // namespace dlcache
