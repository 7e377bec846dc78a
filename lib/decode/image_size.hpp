// Reads an image file's size without decoding its pixels.
#pragma once

#include "decode/decode.hpp"

namespace dlcache {

/// Returns the size before any orientation is applied. Throws Error, without naming the file.
cv::Size read_image_size(const ByteReader& file);

}  // namespace dlcache
