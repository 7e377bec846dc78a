#include "transforms/draws.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace dlcache {
namespace {

/// The logarithm of a gamma variate, by Marsaglia and Tsang's method for `alpha` + 1.
double draw_log_gamma(double alpha, Random& random) {
  const double d = alpha + (2.0 / 3);
  while (true) {
    const double x = draw_normal(random);
    const double v = std::pow(1 + (x / std::sqrt(9 * d)), 3);
    if (v > 0 && std::log(1 - random.uniform()) < (x * x / 2) + (d * (1 - v + std::log(v)))) {
      return std::log(d * v) + (std::log(1 - random.uniform()) / alpha);
    }
  }
}

}  // namespace

double draw_normal(Random& random) {
  const double radius = std::sqrt(-2 * std::log(1 - random.uniform()));
  return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

double draw_beta(double alpha, Random& random) {
  const double one = draw_log_gamma(alpha, random);
  return 1 / (1 + std::exp(draw_log_gamma(alpha, random) - one));
}

double draw_log_uniform(std::span<const double> range, Random& random) {
  return std::exp(random.uniform(std::log(range[0]), std::log(range[1])));
}

Slice draw_patch_side(std::int64_t side, double reach, Random& random) {
  const std::int64_t centre = random.below(side);
  const auto half = static_cast<std::int64_t>(reach * static_cast<double>(side));
  return {std::max<std::int64_t>(centre - half, 0), std::min(centre + half, side)};
}

transforms::Interpolation draw_filter(transforms::Interpolation interpolation, Random& random) {
  if (interpolation != transforms::Interpolation::random) {
    return interpolation;
  }
  return random.below(2) == 0 ? transforms::Interpolation::bilinear
                              : transforms::Interpolation::bicubic;
}

}  // namespace dlcache
