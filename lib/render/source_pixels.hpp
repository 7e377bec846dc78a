// Brings the part of a stored image that a plan reads into a view. A view that is not of the
// mapping itself lasts until the thread next calls the same function.
#pragma once

#include <span>

#include "kernels/pixels.hpp"
#include "store/column.hpp"

namespace dlcache {

/// These rows and columns of an image or a mask.
Box region_of(const StoredValue& image, Slice rows, Slice columns);

/// In place if possible; otherwise only the chunks under the region are decoded.
PixelView read_pixels(const StoredValue& image, DType dtype, std::int64_t channels, Slice rows,
                      Slice columns);

/// A copy with one pixel of `fill` all round.
PixelView with_border(const PixelView& source, std::span<const float> fill);

}  // namespace dlcache
