// Prepares the second image of a pair, such as the sharp one for super-resolution.
#pragma once

#include "decode/prepare.hpp"

namespace dlcache {

/// Like `prepare_image`, but the file must be a whole number of times as large as that of `image`,
/// and is stored that many times as large as `image` is.
PreparedImage prepare_target(const std::shared_ptr<const ByteReader>& file,
                             const PreparedImage& image, PixelOptions options,
                             const std::function<void(std::size_t)>& reserve);

/// Returns how many times as large as the image's the target's sides are.
inline int scale_between(const PreparedImage& image, const PreparedImage& target) {
  return target.size.width / image.size.width;
}

}  // namespace dlcache
