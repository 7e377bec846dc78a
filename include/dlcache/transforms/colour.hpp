// The transforms that change pixel values without moving anything.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "dlcache/array.hpp"
#include "dlcache/transforms/options.hpp"

namespace dlcache::transforms {

/// Casts images to float32, float16 or bfloat16.
struct ToDtype {
  DType dtype = DType::float32;
  /// Divides integers by their type's largest value.
  bool scale = false;
  /// Casts masks, which otherwise keep their dtype. It can only be int64.
  std::optional<DType> mask_dtype = std::nullopt;
};

/// Computes (value - mean) / std. The images must already be floating point.
struct Normalize {
  /// `mean` and `std` have one value, or one for each channel.
  std::vector<double> mean;
  std::vector<double> std;
};

/// Adds to the hue, where 1 is a full circle, and multiplies saturation and value.
struct RandomHSV {
  Range hue = {0.015};
  Range saturation = {0.7};
  Range value = {0.4};
  /// Multiplies the hue, measured from red, by 1 + `hue` instead. `hue` must be within ±0.08.
  bool scale_hue = false;
};

struct ColorJitter {
  Range brightness = {};
  Range contrast = {};
  Range saturation = {};
  Range hue = {};
};

/// SSD's colour augmentation. Each change, and a shuffle of the channels, has the probability `p`.
struct RandomPhotometricDistort {
  Range brightness = {0.875, 1.125};
  Range contrast = {0.5, 1.5};
  Range saturation = {0.5, 1.5};
  Range hue = {-0.05, 0.05};
  double p = 0.5;
};

/// Computes value × (1 + contrast) + brightness × white, as in Albumentations.
struct RandomBrightnessContrast {
  Range brightness_limit = {0.2};
  Range contrast_limit = {0.2};
  double p = 0.5;
};

/// Raises each value, as a fraction of white, to a power that is given in percent.
struct RandomGamma {
  std::array<double, 2> gamma_limit = {80, 120};
  double p = 0.5;
};

struct RandomInvert {
  double p = 0.5;
};

/// Inverts the values at or above `threshold`, which is in the units that the images have at this
/// point in the list.
struct RandomSolarize {
  double threshold = 0;
  double p = 0.5;
};

/// Keeps the highest `bits` bits of each value.
struct RandomPosterize {
  std::int64_t bits = 8;
  double p = 0.5;
};

struct RandomAutocontrast {
  double p = 0.5;
};

/// Selects which library's histogram equalisation to match. torchvision's is the same as Pillow's.
enum class Equalization : std::uint8_t { pillow, opencv };

struct RandomEqualize {
  double p = 0.5;
  Equalization method = Equalization::pillow;
};

/// Contrast-limited adaptive histogram equalisation of the lightness, as in Albumentations.
struct CLAHE {
  /// The limit is drawn from this range. One number means from 1 to that number.
  std::vector<double> clip_limit = {4};
  /// This is the number of tiles across and then down.
  std::array<std::int64_t, 2> tile_grid_size = {8, 8};
  double p = 0.5;
};

struct Grayscale {
  std::int64_t num_output_channels = 1;
};

struct RandomGrayscale {
  double p = 0.1;
};

/// A factor of 0 blurs, 1 changes nothing and 2 sharpens.
struct RandomAdjustSharpness {
  double sharpness_factor = 1;
  double p = 0.5;
};

/// Albumentations' sharpening. It blends in a copy of the image, with the weight `alpha`, that is
/// filtered by a 3×3 edge filter whose weights sum to `lightness`.
struct Sharpen {
  std::array<double, 2> alpha = {0.2, 0.5};
  std::array<double, 2> lightness = {0.5, 1};
  double p = 0.5;
};

/// A box blur, as in Albumentations.
struct Blur {
  /// The square's side is an odd number from this range. One number means from 3 to that number.
  std::vector<std::int64_t> blur_limit = {3, 7};
  double p = 0.5;
};

struct GaussianBlur {
  /// The kernel's size is a width and a height, or one number for both. If it is empty, the filter
  /// is Pillow's, which approximates the Gaussian by three box filters.
  std::vector<std::int64_t> kernel_size;
  /// Sigma is one value, or a range to draw from.
  std::vector<double> sigma = {0.1, 2};
};

/// Blurs along a random line inside a square kernel.
struct MotionBlur {
  /// The square's side is one odd number, or a range to draw from.
  std::vector<std::int64_t> kernel_size = {3, 7};
  /// Lets the line miss the centre, which shifts the image but not its labels.
  bool allow_shifted = false;
};

/// Adds noise to images. `mean` and `sigma` are fractions of the dtype's range.
struct GaussianNoise {
  double mean = 0;
  /// Sigma is one value or a range. For a range, the variance is drawn uniformly.
  std::vector<double> sigma = {0.1};
};

struct RandomErasing {
  double p = 0.5;
  std::array<double, 2> scale = {0.02, 0.33};
  /// Bounds the patch's height divided by its width.
  std::array<double, 2> ratio = {0.3, 3.3};
  /// The patch gets one value, or one for each channel. std::nullopt gives standard normal noise.
  std::optional<std::vector<double>> value = std::vector{0.0};
  /// The number of patches is one value, or a range to draw from. The erased area is divided among
  /// them.
  std::vector<std::int64_t> count = {1};
  /// If false, noise is drawn once for each channel of a patch.
  bool per_pixel = true;
};

}  // namespace dlcache::transforms
