// The types of parameters that several transforms have.
#pragma once

#include <cstdint>
#include <vector>

namespace dlcache::transforms {

/// `random` is bilinear or bicubic, at even odds for each use, as in timm. RandomResizedCrop,
/// ResizeKeepRatio and the policies take it.
enum class Interpolation : std::uint8_t {
  nearest,
  nearest_exact,
  bilinear,
  bicubic,
  lanczos,
  random
};

enum class PaddingMode : std::uint8_t { constant, edge, reflect, symmetric };

/// A height and a width. One number means a square, except in Resize.
using Size = std::vector<std::int64_t>;

/// A low and a high bound. One number means that much either side of the neutral value.
using Range = std::vector<double>;

}  // namespace dlcache::transforms
