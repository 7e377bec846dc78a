// The kernels' reference versions read their source through a PlainImage.
#pragma once

#include <algorithm>
#include <vector>

#include "support/guarded_image.hpp"

namespace dlcache::test {

struct PlainImage {
  Form form;
  std::vector<double> values;

  /// Returns the pixel that (u, v) falls in. Outside the image, its edges repeat.
  [[nodiscard]] double nearest(double u, double v, std::int64_t channel) const {
    const auto inside = [](double at, std::int64_t size) {
      return static_cast<std::int64_t>(std::clamp(at, 0.0, static_cast<double>(size - 1)));
    };
    const std::int64_t pixel = (inside(v, form.height) * form.width) + inside(u, form.width);
    return values[static_cast<std::size_t>((pixel * form.channels) + channel)];
  }

  [[nodiscard]] double bilinear(double u, double v, std::int64_t channel) const {
    const double x = std::floor(u - 0.5);
    const double y = std::floor(v - 0.5);
    const auto along = [&](double row) {
      return std::lerp(nearest(x, row, channel), nearest(x + 1, row, channel), u - 0.5 - x);
    };
    return std::lerp(along(y), along(y + 1), v - 0.5 - y);
  }

  /// Outside the image, it is mirrored without repeating its edges.
  [[nodiscard]] double mirrored(std::int64_t x, std::int64_t y, std::int64_t channel) const {
    const auto inside = [](std::int64_t at, std::int64_t size) {
      while (size > 1 && (at < 0 || at >= size)) {
        at = at < 0 ? -at : (2 * (size - 1)) - at;
      }
      return static_cast<double>(at);
    };
    return nearest(inside(x, form.width), inside(y, form.height), channel);
  }

  /// Returns whether the point is so near a pixel's edge that either side will do.
  static bool on_an_edge(double u, double v) {
    return std::min(std::abs(u - std::rint(u)), std::abs(v - std::rint(v))) < 0.001;
  }
};

/// Returns `value(x, y, channel)` for a whole image, in H×W×C order.
template <typename Value>
std::vector<double> tabulate(const Form& form, const Value& value) {
  std::vector<double> all;
  for (std::int64_t i = 0; i < form.height * form.width * form.channels; ++i) {
    const std::int64_t pixel = i / form.channels;
    all.push_back(value(pixel % form.width, pixel / form.width, i % form.channels));
  }
  return all;
}

/// Returns whether `run` leaves the same values in `image` on the best instruction set as it did
/// on the test's own, `target`.
template <typename Run>
bool same_on_best_target(std::int64_t target, const GuardedImage& image, const Run& run) {
  const std::vector<double> own = image.values();
  hwy::SetSupportedTargetsForTest(0);
  run();
  choose_target(target);
  return image.values() == own;
}

}  // namespace dlcache::test
