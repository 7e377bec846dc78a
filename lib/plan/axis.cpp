#include "plan/axis.hpp"

#include <algorithm>
#include <utility>

#include "base/errors.hpp"

namespace dlcache {
namespace {

/// The renderer's filter weights hold 32-bit positions.
void check_length(std::int64_t size) {
  constexpr std::int64_t kMaxLength = std::int64_t{1} << 30;
  if (size > kMaxLength) {
    fail("a side of the image would be {} pixels long, which is above the limit of {}", size,
         kMaxLength);
  }
}

}  // namespace

Axis::Axis(std::int64_t source_size) : size_(source_size) { check_length(size_); }

void Axis::add(AxisStep step, std::int64_t size) {
  check_length(size);
  step.in = size_;
  step.out = size_ = size;
  steps_.reserve(4);
  steps_.push_back(step);
}

void Axis::crop(std::int64_t start, std::int64_t size) {
  add({.kind = AxisStep::Kind::crop, .offset = start}, size);
}

void Axis::flip() { add({.kind = AxisStep::Kind::flip}, size_); }

void Axis::pad(std::int64_t before, std::int64_t after, transforms::PaddingMode mode) {
  if (before + after > 0) {
    add({.kind = AxisStep::Kind::pad, .offset = -before, .padding = mode}, before + size_ + after);
  }
}

void Axis::resize(std::int64_t size, transforms::Interpolation interpolation, bool antialias) {
  if (size != size_) {
    add({.kind = AxisStep::Kind::resize, .interpolation = interpolation, .antialias = antialias},
        size);
  }
}

std::optional<WarpFilter> as_warp(transforms::Interpolation interpolation, bool antialiases) {
  if (interpolation == transforms::Interpolation::nearest_exact) {
    return WarpFilter::nearest;
  }
  return interpolation == transforms::Interpolation::bilinear && !antialiases
             ? std::optional(WarpFilter::bilinear)
             : std::nullopt;
}

std::optional<LinearMap> Axis::as_linear_map() const {
  LinearMap line;
  line.stop = static_cast<double>(steps_.empty() ? size_ : steps_.front().in);
  for (const AxisStep& step : steps_) {
    const auto in = static_cast<double>(step.in);
    const auto out = static_cast<double>(step.out);
    if (step.kind == AxisStep::Kind::flip) {
      line.scale = -line.scale;
      line.offset = in - line.offset;
    } else if (step.kind == AxisStep::Kind::resize) {
      if (std::exchange(line.filter, as_warp(step.interpolation, step.antialias && out < in)) ||
          !line.filter) {
        return std::nullopt;
      }
      line.scale *= out / in;
      line.offset *= out / in;
    } else if (step.padding != transforms::PaddingMode::constant) {
      return std::nullopt;
    } else {
      line.offset -= static_cast<double>(step.offset);
      const auto [low, high] =
          std::minmax({-line.offset / line.scale, (out - line.offset) / line.scale});
      line.start = std::max(line.start, low);
      line.stop = std::min(line.stop, high);
    }
  }
  return line;
}

}  // namespace dlcache
