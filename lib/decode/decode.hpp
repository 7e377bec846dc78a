// Decodes image files, choosing the decoder by a file's content. Any thread may call these.
#pragma once

#include <cstdint>
#include <functional>
#include <opencv2/core.hpp>
#include <string_view>

#include "base/file.hpp"

namespace dlcache {

/// This is the default limit for an image that is held in memory whole: 268 megapixels.
inline constexpr std::int64_t kMaxPixels = std::int64_t{16384} * 16384;
/// This is the limit for a scene, which is a TIFF so large that it is read in pieces.
inline constexpr std::int64_t kMaxScenePixels = std::int64_t{1} << 36U;

/// What a decoder knows of an image before it decodes the pixels.
struct ImageHeader {
  /// This is the size before the orientation is applied.
  cv::Size size;
  /// This OpenCV type has 8 or 16 bits, and is grey, grey with alpha, RGB or RGBA.
  int type = CV_8UC3;
  /// This is the EXIF value, from 1 to 8. A PNG may declare it only after its pixels.
  int orientation = 1;

  [[nodiscard]] cv::Size upright_size() const {
    return orientation >= 5 ? cv::Size(size.height, size.width) : size;
  }
};

/// A decoder's result. The header's orientation has not been applied to the pixels.
struct DecodedImage {
  ImageHeader header;
  cv::Mat pixels;
  /// Each pixel covers this many of the file's pixels along each axis. The last may cover fewer.
  int reduction = 1;
};

/// A decoder calls this before it allocates the pixels. It must throw if they are too many, and
/// otherwise return the largest `reduction` that the caller can use.
using OnHeader = std::function<int(const ImageHeader&)>;

/// This is also true for formats such as HEIC, which are recognised only to name them in an error.
bool looks_like_image(Bytes start);

/// A TIFF is read in place by `TiffImage`, and not by `decode_image`.
bool looks_like_tiff(Bytes start);

/// Returns enough of the file's start to tell its format.
std::string read_signature(const ByteReader& file);

/// Reads a file for `decode_image`. If it is no image, only its signature is read.
std::string read_image_file(const ByteReader& file);

/// Decodes the file's first frame. Throws Error, saying what is wrong but not naming the file,
/// unless every pixel could be decoded.
DecodedImage decode_image(Bytes file, const OnHeader& on_header);

}  // namespace dlcache
