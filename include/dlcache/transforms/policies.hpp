// The augmentation policies, which choose at random from geometric and colour operations.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "dlcache/transforms/options.hpp"

namespace dlcache::transforms {

/// Applies `num_ops` of torchvision's fourteen operations, each drawn independently.
struct RandAugment {
  std::int64_t num_ops = 2;
  /// The magnitude is from 0 to `num_magnitude_bins` - 1.
  std::int64_t magnitude = 9;
  std::int64_t num_magnitude_bins = 31;
  Interpolation interpolation = Interpolation::nearest;
  std::vector<double> fill = {0};
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

/// Applies one of RandAugment's operations, at a random magnitude from a wider range.
struct TrivialAugmentWide {
  std::int64_t num_magnitude_bins = 31;
  Interpolation interpolation = Interpolation::nearest;
  std::vector<double> fill = {0};
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

/// Names the dataset that a policy of AutoAugment was learned on.
enum class AutoAugmentPolicy : std::uint8_t { imagenet, cifar10, svhn };

/// Applies one of a policy's 25 pairs of operations.
struct AutoAugment {
  AutoAugmentPolicy policy = AutoAugmentPolicy::imagenet;
  Interpolation interpolation = Interpolation::nearest;
  std::vector<double> fill = {0};
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

/// The operations of the policies, under timm's names. Those that end in `_increasing` get stronger
/// with the magnitude.
enum class AugmentOp : std::uint8_t {
  shear_x,
  shear_y,
  translate_x,
  translate_y,
  translate_x_rel,
  translate_y_rel,
  rotate,
  brightness,
  brightness_increasing,
  color,
  color_increasing,
  contrast,
  contrast_increasing,
  sharpness,
  sharpness_increasing,
  posterize,
  posterize_increasing,
  posterize_original,
  solarize,
  solarize_increasing,
  solarize_add,
  auto_contrast,
  equalize,
  invert,
  desaturate,
  gaussian_blur,
  gaussian_blur_rand,
  identity
};

/// timm's RandAugment. It draws `num_layers` operations, and runs each with probability `prob`.
struct TimmRandAugment {
  /// An operation has its full strength at 10.
  double magnitude = 10;
  std::int64_t num_layers = 2;
  double prob = 0.5;
  /// The standard deviation of the noise that is added to each operation's magnitude. The result is
  /// clipped to [0, `magnitude_max`]. Above 100, the magnitude is uniform from 0 to `magnitude`.
  double magnitude_std = 0;
  double magnitude_max = 10;
  /// Chooses between timm's two lists of fifteen operations, if `ops` is empty.
  bool increasing = false;
  std::vector<AugmentOp> ops = {};
  /// A weight for each of `ops`. If there are weights, operations are drawn without replacement.
  std::vector<double> weights = {};
  Interpolation interpolation = Interpolation::random;
  std::vector<double> fill = {128};
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

/// timm's fixed policies. `three_augment` is DeiT III's, which timm calls "3a".
enum class TimmPolicy : std::uint8_t { original, originalr, v0, v0r, three_augment };

/// timm's AutoAugment. Its parameters are as in TimmRandAugment.
struct TimmAutoAugment {
  TimmPolicy policy = TimmPolicy::v0;
  double magnitude_std = 0;
  Interpolation interpolation = Interpolation::random;
  std::vector<double> fill = {128};
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

}  // namespace dlcache::transforms
