// The types of parameters that several transforms have.
#pragma once

#include <cstdint>
#include <vector>

namespace dlcache::transforms {

/// `random` chooses bilinear or bicubic with equal probability for each use, as in timm.
/// RandomResizedCrop, ResizeKeepRatio and the policies accept it.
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

/// A minimum and a maximum. One number x means the neutral value ± x, such as 1 ± x for a factor.
using Range = std::vector<double>;

}  // namespace dlcache::transforms
