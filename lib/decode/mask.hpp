// From a mask file to the values that are stored beside its image. Every failure throws Error,
// without naming the file.
#pragma once

#include "decode/color_table.hpp"
#include "decode/prepare.hpp"

namespace dlcache {

/// The least that holds the file's values, judged by its header.
DType dtype_of_mask(const Path& path);

/// Gives these rows as one dense channel.
using MaskRows = std::function<cv::Mat(Slice rows)>;

/// The values are of `dtype`, upright, and of the image's stored size. Without `colors` they are
/// the file's palette indices or grey levels. An upright TIFF beside a scene is read as its rows
/// are asked for, and any other mask at once. `colors` must outlive the result.
MaskRows open_mask(const Path& path, const PreparedImage& image, const ColorTable& colors,
                   DType dtype);

}  // namespace dlcache
