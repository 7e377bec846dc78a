// Contrast-limited adaptive histogram equalisation, as OpenCV does it.
#pragma once

#include "kernels/canvas.hpp"

namespace dlcache {

/// Equalises uint8 pixels in place, in a grid of tiles. One channel is equalised directly. Of
/// three, which are sRGB, the lightness of CIELAB is equalised and the colour is kept.
void clahe(const Canvas& canvas, float clip_limit, int tiles_down, int tiles_across);

}  // namespace dlcache
