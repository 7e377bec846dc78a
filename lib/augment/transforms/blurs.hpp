#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "augment/traits.hpp"
#include "kernels/blur.hpp"

namespace dlcache {

/// Makes them two.
inline void check_kernel_sizes(std::vector<std::int64_t>& sizes, std::int64_t least) {
  if (sizes.empty() || sizes.size() > 2 || std::ranges::any_of(sizes, [&](std::int64_t size) {
        return size < least || size > 255 || size % 2 == 0;
      })) {
    reject("kernel_size must be one or two odd numbers from {} to 255", least);
  }
  sizes = {sizes.front(), sizes.back()};
}

template <>
struct TransformTraits<transforms::GaussianBlur> {
  using T = transforms::GaussianBlur;
  static constexpr const char* kName = "GaussianBlur";

  static void walk(Members& members, T& t) {
    members.required("kernel_size", t.kernel_size);
    members("sigma", t.sigma);
  }

  static void check(T& t) {
    check_kernel_sizes(t.kernel_size, 1);
    t.sigma.resize(t.sigma.size() == 1 ? 2 : t.sigma.size(), t.sigma.empty() ? 0 : t.sigma[0]);
    check_interval(t.sigma, 1e-6, 1e6, "sigma");
  }

  static auto bind(const T& t, BindContext& context) {
    context.images();
    return [t](Plan& plan, Random random) {
      const double sigma = draw_from(t.sigma, random);
      plan.add({Effect::Reach::place, [across = bell(t.kernel_size[0], sigma),
                                       down = bell(t.kernel_size[1], sigma)](Surface& image) {
                  Surface blurred = image.twin();
                  blur(image.view(), down, across, blurred.canvas());
                  image = std::move(blurred);
                }});
    };
  }

 private:
  static std::vector<float> bell(std::int64_t size, double sigma) {
    std::vector<float> weights;
    for (std::int64_t x = -size / 2; x <= size / 2; ++x) {
      weights.push_back(
          static_cast<float>(std::exp(-static_cast<double>(x * x) / (2 * sigma * sigma))));
    }
    const float sum = std::accumulate(weights.begin(), weights.end(), 0.0F);
    for (float& weight : weights) {
      weight /= sum;
    }
    return weights;
  }
};

template <>
struct TransformTraits<transforms::MotionBlur> {
  using T = transforms::MotionBlur;
  static constexpr const char* kName = "MotionBlur";

  static void walk(Members& members, T& t) {
    members("kernel_size", t.kernel_size);
    members("allow_shifted", t.allow_shifted);
  }

  static void check(T& t) {
    check_kernel_sizes(t.kernel_size, 3);
    if (t.kernel_size[0] > t.kernel_size[1]) {
      reject("kernel_size must be a range from low to high");
    }
  }

  static auto bind(const T& t, BindContext& context) {
    context.images();
    return [t](Plan& plan, Random random) {
      plan.add({Effect::Reach::place, [line = draw_line(t, random)](Surface& image) {
                  Surface blurred = image.twin();
                  average_shifts(image.view(), line, blurred.canvas());
                  image = std::move(blurred);
                }});
    };
  }

 private:
  /// One pixel wide, between two different cells of a square.
  static std::vector<Shift> draw_line(const T& t, Random& random) {
    const std::int64_t reach =
        (t.kernel_size[0] / 2) + random.below(((t.kernel_size[1] - t.kernel_size[0]) / 2) + 1);
    const auto cell = [&] { return static_cast<double>(random.below((2 * reach) + 1) - reach); };
    Point from;
    Point to;
    while (from.x == to.x && from.y == to.y) {
      from = {cell(), cell()};
      to = t.allow_shifted ? Point{cell(), cell()} : Point{-from.x, -from.y};
    }
    const auto steps = static_cast<int>(std::max(std::abs(to.x - from.x), std::abs(to.y - from.y)));
    std::vector<Shift> line;
    for (int i = 0; i <= steps; ++i) {
      const auto between = [&](double a, double b) {
        return static_cast<int>(std::lround(((a * (steps - i)) + (b * i)) / steps));
      };
      line.push_back({between(from.y, to.y), between(from.x, to.x)});
    }
    return line;
  }
};

}  // namespace dlcache
