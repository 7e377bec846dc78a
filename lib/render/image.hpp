// Renders a planned image or mask from its stored bytes. Any thread may call these.
#pragma once

#include "plan/image_plan.hpp"
#include "render/surface.hpp"

namespace dlcache {

/// Asks for the stored pixels that the pass and its sources need. Returns about how many bytes
/// rendering it touches.
std::size_t request_reads(const ImagePass& pass);

/// The target must have the size of the result, and its dtype or a floating-point one. Throws Error
/// if the stored pixels are damaged.
void render_image(const ImagePass& pass, const PixelTarget& target);

/// Renders into scratch memory of this thread.
Surface render_image(const ImagePass& pass);

}  // namespace dlcache
