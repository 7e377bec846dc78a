// Fits a file with a value for each pixel of an image, such as a mask or a depth map, to that
// image. Every failure throws Error, without naming the file.
#pragma once

#include "decode/prepare.hpp"

namespace dlcache {

/// Returns these rows of a file's values, contiguous.
using ValueRows = std::function<cv::Mat(Slice rows)>;

ValueRows rows_of(const cv::Mat& values);

/// Like `decode_image`, but gives a palette's indices, and grey levels that are not scaled.
DecodedImage decode_levels(Bytes file, const OnHeader& on_header);

/// Call this before decoding a file at once. It must have the image's size or that size turned, and
/// be small enough to hold.
void check_fits_whole(cv::Size size, const PreparedImage& image);

/// Takes the values of a file of this size and orientation, and gives them upright and at the
/// image's stored size, by nearest neighbour. Only an upright file of a scene is read on demand.
ValueRows fit_to_image(const ValueRows& read, cv::Size size, int orientation,
                       const PreparedImage& image);

}  // namespace dlcache
