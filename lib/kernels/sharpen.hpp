// Applies a 3×3 filter whose eight outer weights are equal.
#pragma once

#include "kernels/canvas.hpp"

namespace dlcache {

/// Sets each value to itself × `centre` + the sum of its eight neighbours × `outer`. Integer
/// results are rounded and clipped. With `keeps_border`, the outermost pixels are copied, and
/// otherwise the source is mirrored as for `blur`. The target is as for `blur`.
void sharpen(const PixelView& source, float centre, float outer, bool keeps_border,
             const Canvas& target);

}  // namespace dlcache
