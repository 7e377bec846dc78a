// These are the quick cases of `warp_cubic`, where pixels only slide along one axis.
#pragma once

#include <span>

#include "kernels/canvas.hpp"
#include "kernels/warp_matrix.hpp"

namespace dlcache {

/// Does a shear or a shift of uint8 RGB along one axis. For any other matrix it does nothing, and
/// returns false. `m` maps a pixel to the first of its 4×4 taps, which must all lie within `from`.
/// The rows of `from` may be read a vector past their ends.
bool shear_cubic(const PixelView& from, const WarpMatrix& m, std::span<const Slice> spans,
                 const Canvas& target);

}  // namespace dlcache
