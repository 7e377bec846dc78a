// Reads a file, such as a depth map, as the values of a dense field. Every failure throws Error,
// without naming the file.
#pragma once

#include "decode/fitting.hpp"

namespace dlcache {

/// Opens a file whose numbers and bands all stay as they are, fitted to the image as a mask is.
/// A TIFF's 32-bit integers and 64-bit floats become float32, if that changes none of them.
/// `reserve` is as for `prepare_image`.
ValueRows open_dense(const std::shared_ptr<const ByteReader>& file, const PreparedImage& image,
                     const std::function<void(std::size_t)>& reserve);

/// Converts the values to `dtype`, and throws if that would change one.
cv::Mat cast_exactly(const cv::Mat& values, DType dtype);

}  // namespace dlcache
