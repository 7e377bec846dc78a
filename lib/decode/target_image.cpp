#include "decode/target_image.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "decode/image_size.hpp"

namespace dlcache {
namespace {

[[noreturn]] void fail_to_scale(cv::Size target, cv::Size image) {
  const bool is_smaller = target.width < image.width && target.height < image.height;
  fail("it is {}x{}, which is not a whole multiple of its image's {}x{}{}", target.width,
       target.height, image.width, image.height,
       is_smaller ? ". Pass the smaller images as --images, and the larger ones as --targets" : "");
}

}  // namespace

PreparedImage prepare_target(const std::shared_ptr<const ByteReader>& file,
                             const PreparedImage& image, PixelOptions options,
                             const std::function<void(std::size_t)>& reserve) {
  const cv::Size original = image.original_size;
  // The file's orientation is not known yet, and may swap its sides.
  const cv::Size own = read_image_size(*file);
  const auto [small, large] = std::minmax(own.width, own.height);
  const auto [image_small, image_large] = std::minmax(original.width, original.height);
  const std::int64_t scale = small / image_small;
  if (scale == 0 || small != scale * image_small || large != scale * image_large) {
    fail_to_scale(own, original);
  }
  const std::int64_t width = scale * image.size.width;
  const std::int64_t height = scale * image.size.height;
  if (std::max(width, height) > INT_MAX) {
    fail("it would be stored as {}x{} pixels, which is too large", width, height);
  }
  options.short_side = options.long_side = std::nullopt;
  options.size = {static_cast<int>(width), static_cast<int>(height)};
  PreparedImage target = prepare_image(file, options, reserve);
  if (target.original_size != original * static_cast<int>(scale)) {
    fail_to_scale(target.original_size, original);
  }
  if (image.is_scene() || target.is_scene()) {
    fail(
        "the target or its image is too large to load whole, which a pair requires. Cut both into "
        "smaller images");
  }
  return target;
}

}  // namespace dlcache
