#include "decode/image_size.hpp"

#include "decode/tiff_file.hpp"
#include "decode/tiff_header.hpp"

namespace dlcache {
namespace {

/// Ends a decoding at the header.
struct SizeRead : std::exception {};

}  // namespace

cv::Size read_image_size(const ByteReader& file) {
  if (looks_like_tiff(bytes_of(read_signature(file)))) {
    return read_tiff_header(file, TiffFile(file)).size;
  }
  cv::Size size;
  try {
    decode_image(bytes_of(read_image_file(file)), [&](const ImageHeader& header) -> int {
      size = header.size;
      throw SizeRead();
    });
  } catch (const SizeRead&) {  // NOLINT(bugprone-empty-catch): the size is known.
  }
  return size;
}

}  // namespace dlcache
