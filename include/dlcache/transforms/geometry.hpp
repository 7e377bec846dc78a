// The transforms that crop, pad, flip and resize.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "dlcache/transforms/options.hpp"

namespace dlcache::transforms {

struct Resize {
  /// Two numbers are a height and a width, and one is the short side. If `size` is empty, the long
  /// side becomes `max_size`.
  Size size;
  Interpolation interpolation = Interpolation::bilinear;
  /// Limits the long side.
  std::optional<std::int64_t> max_size = std::nullopt;
  bool antialias = true;
};

/// Resizes the short side to a random one of `min_size`, or less if the long side would exceed
/// `max_size`.
struct RandomShortestSize {
  std::vector<std::int64_t> min_size;
  std::optional<std::int64_t> max_size = std::nullopt;
  Interpolation interpolation = Interpolation::bilinear;
  bool antialias = true;
};

/// Resizes the short side to a random length from `min_size` to `max_size` - 1.
struct RandomResize {
  std::int64_t min_size = 0;
  std::int64_t max_size = 0;
  Interpolation interpolation = Interpolation::bilinear;
  bool antialias = true;
};

/// Scales by the factor that fits the image into `target_size`, times a draw from `scale_range`.
struct ScaleJitter {
  /// This is a width and then a height, which is how torchvision reads it.
  Size target_size;
  std::array<double, 2> scale_range = {0.1, 2};
  Interpolation interpolation = Interpolation::bilinear;
  bool antialias = true;
};

/// Selects which library's resize to match. Albumentations does not antialias, and may round a side
/// that falls halfway between two lengths the other way.
enum class ResizeMethod : std::uint8_t { timm, albumentations };

/// timm's resize, which covers `size` if `longest` is 0 and fits inside it if `longest` is 1.
struct ResizeKeepRatio {
  Size size;
  double longest = 0;
  Interpolation interpolation = Interpolation::bilinear;
  double random_scale_prob = 0;
  std::array<double, 2> random_scale_range = {0.85, 1.05};
  /// If true, the sides are divided by the square root of the random scale, instead of being
  /// multiplied by the scale.
  bool random_scale_area = false;
  double random_aspect_prob = 0;
  std::array<double, 2> random_aspect_range = {0.9, 1.11};
  ResizeMethod method = ResizeMethod::timm;
};

/// An image smaller than the crop is padded with zeros.
struct CenterCrop {
  Size size;
  std::int64_t mask_fill = 0;
};

/// Removes this many pixels from each side.
struct TrimBorder {
  std::int64_t border_size = 0;
};

struct RandomCrop {
  Size size;
  /// If this is not empty, the image is padded first, as by `Pad::padding`.
  std::vector<std::int64_t> padding = {};
  /// Pads an image smaller than the crop, which is otherwise an error.
  bool pad_if_needed = false;
  std::vector<double> fill = {0};
  PaddingMode padding_mode = PaddingMode::constant;
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

struct RandomResizedCrop {
  Size size;
  /// Bounds the crop's area, as a fraction of the image's.
  std::array<double, 2> scale = {0.08, 1.0};
  /// Bounds the crop's width divided by its height.
  std::array<double, 2> ratio = {3.0 / 4.0, 4.0 / 3.0};
  Interpolation interpolation = Interpolation::bilinear;
  bool antialias = true;
};

/// DETR's crop. Its height and width are each drawn from `min_size` to `max_size`, and are no
/// larger than the image's.
struct RandomSizeCrop {
  std::int64_t min_size = 0;
  std::int64_t max_size = 0;
};

/// Crops a side that is longer than `size`, and pads a shorter one at the right or bottom. One
/// random number positions the crop along both axes.
struct FixedSizeCrop {
  Size size;
  std::vector<double> fill = {0};
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

/// SSD's crop. It keeps the instances whose boxes have their centres inside it.
struct RandomIoUCrop {
  /// These two bound each side of the crop, as a fraction of the image's.
  double min_scale = 0.3;
  double max_scale = 1;
  double min_aspect_ratio = 0.5;
  double max_aspect_ratio = 2;
  /// One of these is chosen as the minimum IoU of the crop with at least one box. 1 means no crop.
  std::vector<double> sampler_options = {0, 0.1, 0.3, 0.5, 0.7, 0.9, 1};
  /// After this many crops have failed, another minimum is chosen.
  std::int64_t trials = 40;
};

/// How RandomKeypointCrop places its crop. `density` favours keypoints with close neighbours, and
/// `hybrid` chooses `density` or `uniform` with equal probability.
enum class CropSampling : std::uint8_t { uniform, keypoints, density, hybrid };

/// Takes a crop that is likely to hold a visible keypoint. A smaller image is padded.
struct RandomKeypointCrop {
  Size size;
  /// The chosen point moves right and down by up to this fraction of the crop's size.
  double max_shift = 0.1;
  CropSampling sampling = CropSampling::hybrid;
  std::vector<double> fill = {0};
  std::optional<std::int64_t> mask_fill = std::nullopt;
  /// If false, hidden points and all keypoint fields can be chosen too, as in DeepLabCut.
  bool visible_only = true;
};

struct RandomHorizontalFlip {
  double p = 0.5;
  /// The index of each keypoint's mirror image. It defaults to the cache's list. An empty list
  /// swaps no keypoints.
  std::optional<std::vector<std::int64_t>> flip_index = std::nullopt;
};

struct RandomVerticalFlip {
  double p = 0.5;
  std::optional<std::vector<std::int64_t>> flip_index = std::nullopt;
};

/// Rotates anticlockwise by a random one of these numbers of quarter turns.
struct RandomRotate90 {
  std::vector<std::int64_t> turns = {0, 1, 2, 3};
};

struct Pad {
  /// This is {all sides}, {left and right, top and bottom}, or {left, top, right, bottom}.
  std::vector<std::int64_t> padding;
  std::vector<double> fill = {0};
  PaddingMode padding_mode = PaddingMode::constant;
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

/// Pads the height and width up to `size`, and then up to a multiple of `multiple`.
struct PadIfNeeded {
  Size size = {1};
  std::int64_t multiple = 1;
  /// False keeps the image at the top left.
  bool centered = true;
  std::vector<double> fill = {0};
  PaddingMode padding_mode = PaddingMode::constant;
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

/// Puts the image at a random place on a canvas whose sides are `side_range` times its own.
struct RandomZoomOut {
  std::vector<double> fill = {0};
  std::array<double, 2> side_range = {1, 4};
  double p = 0.5;
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

/// Resizes the image to fit inside `size`, keeping its aspect ratio, and pads the rest.
struct LetterBox {
  Size size;
  bool scale_up = true;
  bool centered = true;
  Interpolation interpolation = Interpolation::bilinear;
  bool antialias = false;
  /// If this is empty, the fill is a grey of 114 out of 255.
  std::vector<double> fill = {};
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

}  // namespace dlcache::transforms
