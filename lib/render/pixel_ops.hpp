// Runs the operations of plan/pixel_ops.hpp on the CPU.
#pragma once

#include "plan/pixel_ops.hpp"
#include "render/surface.hpp"

namespace dlcache {

/// An operation that cannot work in place replaces `image` by another surface.
void apply_op(const PixelOp& op, Surface& image);

}  // namespace dlcache
