// The transforms that rotate, shear and distort an image.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dlcache/transforms/options.hpp"

namespace dlcache::transforms {

/// Positive angles rotate clockwise. The interpolation is nearest, bilinear or bicubic.
struct RandomAffine {
  Range degrees = {0};
  /// Limits the shifts along x and y, as fractions of the output's width and height.
  std::optional<std::array<double, 2>> translate = std::nullopt;
  std::optional<std::array<double, 2>> scale = std::nullopt;
  /// The shear is in degrees along x. Four numbers give a range for x and then one for y.
  Range shear = {};
  Interpolation interpolation = Interpolation::nearest;
  std::vector<double> fill = {0};
  /// The centre is given as x and y. It defaults to the image's centre.
  std::optional<std::array<double, 2>> center = std::nullopt;
  /// Sets the output's size, around the same centre as the input. It defaults to the input's.
  Size size = {};
  std::optional<std::int64_t> mask_fill = std::nullopt;
  /// First divides each point's offset (x, y) from the centre by 1 + a x + b y, where a and b are
  /// drawn from within ± this.
  double perspective = 0;
  /// Names a loaded target that holds each sample's own `size`, as a height and a width.
  std::optional<std::string> size_field = std::nullopt;
};

/// Positive angles rotate anticlockwise.
struct RandomRotation {
  Range degrees = {0};
  Interpolation interpolation = Interpolation::nearest;
  /// Enlarges the output to hold the whole image.
  bool expand = false;
  std::optional<std::array<double, 2>> center = std::nullopt;
  std::vector<double> fill = {0};
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

struct RandomPerspective {
  double distortion_scale = 0.5;
  double p = 0.5;
  Interpolation interpolation = Interpolation::bilinear;
  std::vector<double> fill = {0};
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

/// Selects which library's meaning ElasticTransform's `alpha` has.
enum class ElasticMethod : std::uint8_t { torchvision, albumentations };

/// Displaces each pixel by smoothed noise. It interpolates as nearest or bilinear.
struct ElasticTransform {
  /// These two have one value, or one for x and one for y. `alpha` multiplies the displacements.
  std::vector<double> alpha = {50};
  /// The noise is smoothed by a Gaussian of this many pixels.
  std::vector<double> sigma = {5};
  Interpolation interpolation = Interpolation::bilinear;
  std::vector<double> fill = {0};
  ElasticMethod method = ElasticMethod::torchvision;
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

/// Stretches each of `num_steps` bands of rows and of columns by its own factor, as in
/// Albumentations. It interpolates as nearest or bilinear.
struct GridDistortion {
  std::int64_t num_steps = 5;
  /// The range of each band's distortion. With 0.2, a band shows a part of the input that is 1.2
  /// times as wide as the band.
  Range distort_limit = {0.3};
  Interpolation interpolation = Interpolation::bilinear;
  /// Scales the bands so that together they show the whole input.
  bool normalized = true;
  double p = 0.5;
  std::vector<double> fill = {0};
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

}  // namespace dlcache::transforms
