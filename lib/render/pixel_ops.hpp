// Runs the operations of plan/pixel_ops.hpp on the CPU.
#pragma once

#include "plan/pixel_ops.hpp"
#include "render/surface.hpp"

namespace dlcache {

/// An operation that cannot work in place replaces `image` by another surface.
void apply_op(const PixelOp& op, Surface& image);

/// Applies an operation on the way to `target`, if it can. Otherwise it does nothing, and returns
/// false.
bool apply_op_into(const PixelOp& op, const Surface& image, const PixelTarget& target);

}  // namespace dlcache
