#include "decode/dense.hpp"

#include <cmath>
#include <numeric>

#include "base/arrays.hpp"
#include "decode/tiff_samples.hpp"

namespace dlcache {
namespace {

using ReserveBytes = std::function<void(std::size_t)>;

/// This covers the values, a turned or converted copy, and a resized one.
void reserve_values(cv::Size size, int type, const PreparedImage& image,
                    const ReserveBytes& reserve) {
  const std::int64_t pixels =
      (2 * std::int64_t{size.width} * size.height) + (image.rows.size() * image.size.width);
  reserve(static_cast<std::size_t>(pixels * CV_ELEM_SIZE(type)));
}

ValueRows open_dense_tiff(const std::shared_ptr<const ByteReader>& file, const PreparedImage& image,
                          const ReserveBytes& reserve) {
  const auto tiff = std::make_shared<TiffSamples>(file);
  const TiffHeader& header = tiff->header();
  if (header.bands > CV_CN_MAX) {
    fail("it has {} bands, but the file of a dense field can have at most {}", header.bands,
         CV_CN_MAX);
  }
  std::vector<int> bands(static_cast<std::size_t>(header.bands));
  std::iota(bands.begin(), bands.end(), 0);
  tiff->select(bands);
  const bool is_streamed = image.is_scene() && header.orientation == 1;
  if (!is_streamed) {
    check_fits_whole(header.size, image);
  }
  reserve_values(is_streamed ? cv::Size() : header.size, CV_MAKETYPE(header.depth, header.bands),
                 image, reserve);
  const auto read = [tiff](Slice rows) {
    const cv::Mat values = tiff->read(rows).reshape(tiff->header().bands);
    const bool is_wide = values.depth() == CV_32S || values.depth() == CV_64F;
    return is_wide ? cast_exactly(values, DType::float32) : values;
  };
  return fit_to_image(read, header.size, header.orientation, image);
}

}  // namespace

ValueRows open_dense(const std::shared_ptr<const ByteReader>& file, const PreparedImage& image,
                     const ReserveBytes& reserve) {
  if (looks_like_tiff(bytes_of(read_signature(*file)))) {
    return open_dense_tiff(file, image, reserve);
  }
  const DecodedImage dense =
      decode_levels(bytes_of(read_image_file(*file)), [&](const ImageHeader& header) {
        check_fits_whole(header.size, image);
        reserve_values(header.size, header.type, image, reserve);
        return 1;
      });
  return fit_to_image(rows_of(dense.pixels), dense.header.size, dense.header.orientation, image);
}

cv::Mat cast_exactly(const cv::Mat& values, DType dtype) {
  if (values.depth() == depth_of(dtype)) {
    return values;
  }
  cv::Mat cast;
  values.convertTo(cast, depth_of(dtype));
  cv::Mat_<double> before;
  cv::Mat_<double> after;
  for (int y = 0; y < values.rows; ++y) {
    values.row(y).reshape(1).convertTo(before, CV_64F);
    cast.row(y).reshape(1).convertTo(after, CV_64F);
    for (int x = 0; x < before.cols; ++x) {
      if (before(x) != after(x) && !(std::isnan(before(x)) && std::isnan(after(x)))) {
        fail("it contains the value {}, which {} cannot represent exactly. Save it as {}",
             before(x), name_of(dtype), name_of(dtype));
      }
    }
  }
  return cast;
}

}  // namespace dlcache
