// Paints erased patches, into an image or straight into the floats of a batch.
#pragma once

#include "kernels/canvas.hpp"
#include "plan/pixel_ops.hpp"

namespace dlcache {

/// The values are rounded and clipped to the canvas's dtype.
void erase(const ops::Erase& op, const Canvas& canvas);

/// Returns the operation if it is an unclipped Erase, and otherwise null.
const ops::Erase* as_unclipped_erasing(const PixelOp& op);

/// `target` holds a finished image of this width, in a floating-point dtype.
void erase_unclipped(const ops::Erase& op, std::int64_t width, const PixelTarget& target);

}  // namespace dlcache
