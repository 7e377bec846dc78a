// Reads a mask file as the values to store. Every failure throws Error, without naming the file.
#pragma once

#include <set>

#include "decode/fitting.hpp"
#include "decode/mask_coding.hpp"

namespace dlcache {

/// Opens a mask, whose values come as one channel, upright and at the image's stored size. If the
/// image is a scene and the mask an upright TIFF, rows are read on demand. Any other mask is read
/// at once. The coding's colours must outlive the result.
ValueRows open_mask(const std::shared_ptr<const ByteReader>& file, const PreparedImage& image,
                    const MaskCoding& coding);

/// Returns the palette indices or grey levels that occur in a mask, from 0 to 65,535.
std::set<int> values_in_mask(const std::shared_ptr<const ByteReader>& file);

/// Adds the colours that occur in a mask, as `add_colors` does.
void add_colors_of_mask(const std::shared_ptr<const ByteReader>& file, ColorTable& colors);

}  // namespace dlcache
