#include "decode/fitting.hpp"

#include "base/errors.hpp"
#include "decode/convert.hpp"
#include "decode/decoders.hpp"

namespace dlcache {
namespace {

void check_size(cv::Size size, cv::Size image, bool fits) {
  if (!fits) {
    fail("it is {}x{}, but its image is {}x{}", size.width, size.height, image.width, image.height);
  }
}

}  // namespace

ValueRows rows_of(const cv::Mat& values) {
  return [values](Slice rows) {
    return values.rowRange(static_cast<int>(rows.start), static_cast<int>(rows.stop));
  };
}

DecodedImage decode_levels(Bytes file, const OnHeader& on_header) {
  if (text_of(file).starts_with("\x89PNG")) {
    return decode_png_indices(file, on_header);
  }
  if (text_of(file).starts_with("GIF8")) {
    return decode_gif_indices(file, on_header);
  }
  return has_pnm_magic(file) ? decode_pnm_levels(file, on_header) : decode_image(file, on_header);
}

void check_fits_whole(cv::Size size, const PreparedImage& image) {
  const cv::Size original = image.original_size;
  check_size(size, original, size == original || size == cv::Size(original.height, original.width));
  if (std::int64_t{size.width} * size.height > image.held_limit) {
    fail(
        "a depth map or mask with more than {} pixels must be a TIFF that has the same size as its "
        "image and needs no rotation",
        image.held_limit);
  }
}

ValueRows fit_to_image(const ValueRows& read, cv::Size size, int orientation,
                       const PreparedImage& image) {
  const cv::Size original = image.original_size;
  if (image.is_scene() && orientation == 1) {
    check_size(size, original, size == original);
    return read;
  }
  check_fits_whole(size, image);
  cv::Mat values = turn_upright(read({0, size.height}), orientation);
  if (values.size() != original) {
    check_size(values.size(), original, image.orientation >= 5);
    values = turn_upright(values, image.orientation);
  }
  return rows_of(values.size() == image.size ? values : resize_nearest(values, image.size));
}

}  // namespace dlcache
