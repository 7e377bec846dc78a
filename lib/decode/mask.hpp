// From a mask file to the values that are stored beside its image. Every failure throws Error,
// without naming the file.
#pragma once

#include <set>

#include "decode/mask_coding.hpp"
#include "decode/prepare.hpp"

namespace dlcache {

/// Gives these rows as one dense channel.
using MaskRows = std::function<cv::Mat(Slice rows)>;

/// The values are upright, and of the image's stored size. An upright TIFF beside a scene is read
/// as its rows are asked for, and any other mask at once. The coding's colours must outlive the
/// result.
MaskRows open_mask(const std::shared_ptr<const ByteReader>& file, const PreparedImage& image,
                   const MaskCoding& coding);

/// The palette indices or grey levels that occur in a mask, from 0 to 65,535.
std::set<int> values_in_mask(const Path& path);

/// Adds the colours that occur in a mask, as `add_colors` does.
void add_colors_of_mask(const Path& path, ColorTable& colors);

}  // namespace dlcache
