// Finding where a layer shows, and resampling it there.
#pragma once

#include <optional>

#include "augment/image_plan.hpp"

namespace dlcache {

struct Footprint {
  /// Of the image: they hold every pixel whose centre is within the layer's limits.
  Slice rows, columns;
  /// Every source pixel that those read.
  Slice source_rows, source_columns;
};

/// Nothing if the layer does not show in a image of this size.
std::optional<Footprint> find_footprint(const Layer& layer, std::int64_t height,
                                        std::int64_t width);

/// `pixels` are the footprint's part of the source, and `canvas` is the whole image.
void render_layer(const Layer& layer, const Footprint& footprint, const PixelView& pixels,
                  bool bilinear, const Canvas& canvas);

/// Takes values as they are.
PixelTarget target_of(const Canvas& canvas);

}  // namespace dlcache
