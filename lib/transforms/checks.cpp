#include "transforms/checks.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"

namespace dlcache {

void check_side(std::int64_t side, std::string_view name) { check_range(side, 1, kMaxSide, name); }

void check_size(transforms::Size& size) {
  if (size.size() != 1 && size.size() != 2) {
    reject("size must be one number, or a (height, width) pair");
  }
  size = {size.front(), size.back()};
  check_side(size[0], "size");
  check_side(size[1], "size");
}

void check_kernel_sizes(std::vector<std::int64_t>& sizes, std::int64_t least) {
  if (sizes.empty() || sizes.size() > 2 || std::ranges::any_of(sizes, [&](std::int64_t size) {
        return size < least || size > 255 || size % 2 == 0;
      })) {
    reject("kernel_size must be one or two odd numbers from {} to 255", least);
  }
  sizes = {sizes.front(), sizes.back()};
}

void check_filter(transforms::Interpolation interpolation, bool antialias, bool may_be_random) {
  if (interpolation == transforms::Interpolation::random && !may_be_random) {
    reject("this transform does not support random interpolation. Use bilinear or bicubic");
  }
  if (interpolation == transforms::Interpolation::lanczos && !antialias) {
    reject("lanczos interpolation needs antialias=True");
  }
}

void check_padding(std::vector<std::int64_t>& padding) {
  const std::vector<std::int64_t> given = padding.empty() ? std::vector<std::int64_t>{0} : padding;
  if (given.size() == 3 || given.size() > 4 || std::ranges::min(given) < 0 ||
      std::ranges::max(given) > kMaxSide) {
    reject("padding must be 1, 2 or 4 numbers from 0 to {}", kMaxSide);
  }
  padding.resize(4);
  for (std::size_t side = 0; side < 4; ++side) {
    padding[side] = given[side % given.size()];
  }
}

WarpFilter check_warp_filter(transforms::Interpolation interpolation) {
  if (interpolation > transforms::Interpolation::bicubic) {
    reject("interpolation must be nearest, bilinear or bicubic");
  }
  if (interpolation == transforms::Interpolation::bicubic) {
    return WarpFilter::bicubic;
  }
  return interpolation == transforms::Interpolation::bilinear ? WarpFilter::bilinear
                                                              : WarpFilter::nearest;
}

bool check_mesh_filter(transforms::Interpolation interpolation) {
  if (interpolation > transforms::Interpolation::bilinear) {
    reject("interpolation must be nearest or bilinear");
  }
  return interpolation == transforms::Interpolation::bilinear;
}

void check_sides(std::int64_t min_size, std::int64_t max_size) {
  check_side(min_size, "min_size");
  check_range(max_size, min_size, kMaxSide, "max_size");
}

void check_between(double value, double low, double high, std::string_view name) {
  if (std::isnan(value) || value < low || value > high) {
    reject("{} must be from {} to {}, not {}", name, low, high, value);
  }
}

void check_interval(std::span<const double> range, double low, double high, std::string_view name) {
  if (range.size() != 2 || range[0] > range[1]) {
    reject("{} must be a (min, max) range with min <= max", name);
  }
  check_between(range[0], low, high, name);
  check_between(range[1], low, high, name);
}

void check_reach(transforms::Range& range, double centre, double low, double high,
                 std::string_view name) {
  if (range.size() == 1) {
    check_between(range[0], 0, high - centre, name);
    range = {std::max(centre - range[0], low), centre + range[0]};
  }
  check_interval(range, low, high, name);
}

void check_finite(std::span<const double> values, std::string_view name) {
  if (values.empty() || !std::ranges::all_of(values, [](double x) { return std::isfinite(x); })) {
    reject("{} must be one or more finite numbers", name);
  }
}

}  // namespace dlcache
