// Reads the part of a stored image that a plan needs. Unless a returned view points straight at the
// stored bytes, it is valid only until the same thread calls the same function again.
#pragma once

#include <span>

#include "kernels/pixels.hpp"
#include "store/column.hpp"

namespace dlcache {

/// Returns the box that covers these rows and columns of an image or a mask, in all channels.
Box region_of(const StoredValue& image, Slice rows, Slice columns);

/// Returns the stored pixels in place if it can, and otherwise decodes only the region's chunks.
PixelView read_pixels(const StoredValue& image, DType dtype, std::int64_t channels, Slice rows,
                      Slice columns);

/// Returns a copy with a one-pixel border of `fill`.
PixelView with_border(const PixelView& source, std::span<const float> fill);

}  // namespace dlcache
