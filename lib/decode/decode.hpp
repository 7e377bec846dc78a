// Image files to pixels. The decoder is chosen by a file's content. Any thread may call these.
#pragma once

#include <cstdint>
#include <functional>
#include <opencv2/core.hpp>
#include <string_view>

#include "base/file.hpp"

namespace dlcache {

/// The usual limit of an image that is held whole: 268 megapixels.
inline constexpr std::int64_t kMaxPixels = std::int64_t{16384} * 16384;
/// Of a TIFF that is read in pieces.
inline constexpr std::int64_t kMaxScenePixels = std::int64_t{1} << 36U;

struct ImageHeader {
  /// In the file's own frame.
  cv::Size size;
  /// 8 or 16 bits; grey, grey and alpha, RGB or RGBA.
  int type = CV_8UC3;
  /// The EXIF value, 1 to 8. A PNG may only say after its pixels.
  int orientation = 1;

  [[nodiscard]] cv::Size upright_size() const {
    return orientation >= 5 ? cv::Size(size.height, size.width) : size;
  }
};

struct DecodedImage {
  ImageHeader header;
  /// In the file's own frame.
  cv::Mat pixels;
  /// Each pixel covers this many of the file's along each axis. The last may cover fewer.
  int reduction = 1;
};

/// Called before the pixels are allocated, and must throw if they are too many. Returns the largest
/// reduction that the caller can use.
using OnHeader = std::function<int(const ImageHeader&)>;

/// Also true for formats that are recognised only to be refused by name.
bool looks_like_image(Bytes start);

/// A TIFF is read in place by `TiffImage`, and not by `decode_image`.
bool looks_like_tiff(Bytes start);

/// Enough of the file's start to tell its format.
std::string read_signature(const ByteReader& file);

/// For `decode_image`. A large file that is no image is read only as far as that needs to say so.
std::string read_image_file(const ByteReader& file);

/// Throws Error, saying what is wrong but not naming the file, unless every pixel could be decoded.
/// Of several frames, it gives the first.
DecodedImage decode_image(Bytes file, const OnHeader& on_header);

}  // namespace dlcache
