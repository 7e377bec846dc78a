// One geometric step along one axis, and the weights with which its outputs read its inputs. They
// are those of torch's `interpolate` and `pad`.
#pragma once

#include <cstdint>

#include "base/names.hpp"
#include "dlcache/transforms.hpp"
#include "kernels/taps.hpp"

namespace dlcache {

template <>
struct Names<transforms::Interpolation> {
  static constexpr std::array kAll = {"nearest", "nearest-exact", "bilinear", "bicubic", "lanczos"};
};

template <>
struct Names<transforms::PaddingMode> {
  static constexpr std::array kAll = {"constant", "edge", "reflect", "symmetric"};
};

struct Step {
  enum class Kind : std::uint8_t { crop, flip, pad, resize };

  Kind kind = Kind::crop;
  /// The axis's size before and after.
  std::int64_t in = 0;
  std::int64_t out = 0;
  /// For a crop or a pad: the input that output 0 lies on.
  std::int64_t offset = 0;
  transforms::PaddingMode padding = transforms::PaddingMode::constant;
  transforms::Interpolation interpolation = transforms::Interpolation::bilinear;
  bool antialias = false;
};

/// `count` positions from `start` on, upwards (1) or downwards (-1).
struct Run {
  std::int64_t start = 0;
  std::int64_t direction = 1;
  std::int64_t count = 0;

  [[nodiscard]] std::int64_t operator[](std::size_t i) const {
    return start + (direction * static_cast<std::int64_t>(i));
  }
};

/// Output i is centred on `scale` × (i + 0.5) + `offset`, among `size` inputs. Unless `bilinear`,
/// it copies the input that lies there.
void line_taps(double scale, double offset, Run outputs, std::int64_t size, bool bilinear,
               Taps& taps);

/// The taps of some outputs of a step other than a flip. They never reach outside its input.
void step_taps(const Step& step, Run outputs, Taps& taps);

/// Holds every input that the outputs read.
Slice step_bounds(const Step& step, Slice outputs);

}  // namespace dlcache
