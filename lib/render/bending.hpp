// Resamples an image through a mesh. Any thread may call it.
#pragma once

#include "kernels/canvas.hpp"
#include "plan/pixel_ops.hpp"

namespace dlcache {

/// `target` has the source's size, dtype and channels.
void bend_pixels(const ops::Remap& op, const PixelView& source, const Canvas& target);

}  // namespace dlcache
