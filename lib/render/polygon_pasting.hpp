// Copies the pixels within polygons from one image to another. Any thread may call it.
#pragma once

#include "kernels/canvas.hpp"
#include "plan/pixel_ops.hpp"

namespace dlcache {

void paste_polygons(const ops::PastePolygons& op, const Canvas& image);

}  // namespace dlcache
