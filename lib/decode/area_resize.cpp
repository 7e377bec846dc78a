#include "decode/area_resize.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/resample.hpp"

namespace dlcache {
namespace {

Taps area_taps(int inputs, double extent, int outputs) {
  const double scale = extent / outputs;
  Taps taps;
  taps.reset(static_cast<std::size_t>(outputs), static_cast<std::size_t>(scale) + 2);
  for (std::size_t i = 0; i < taps.size(); ++i) {
    const double start = static_cast<double>(i) * scale;
    const double stop = std::min<double>(start + scale, inputs);
    taps.first[i] = static_cast<std::int32_t>(start);
    taps.count[i] = static_cast<std::int32_t>(std::ceil(stop)) - taps.first[i];
    for (double input = taps.first[i]; float& weight : taps.weights(i)) {
      weight =
          static_cast<float>((std::min(input + 1, stop) - std::max(input, start)) / (stop - start));
      ++input;
    }
  }
  return taps;
}

}  // namespace

cv::Mat resize_area(const cv::Mat& pixels, cv::Size2d extent, cv::Size size) {
  cv::Mat resized(size, pixels.type());
  const PixelView source = {pixels.ptr<std::byte>(),
                            DType::uint8,
                            pixels.rows,
                            pixels.cols,
                            pixels.channels(),
                            static_cast<std::int64_t>(pixels.step[0])};
  // The quicker fixed-point kernel may be two levels out.
  resample_floats(source, area_taps(pixels.rows, extent.height, size.height),
                  area_taps(pixels.cols, extent.width, size.width),
                  {.data = resized.ptr<std::byte>(), .height = size.height});
  return resized;
}

}  // namespace dlcache
