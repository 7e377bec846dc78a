// Transforms are plain values, with the names, parameters and distributions of torchvision v2's
// where it has them. A Loader checks them when it is made, and runs them on all fields of a sample
// at once.
//
// `fill` pads images, and has one value or one for each channel. `mask_fill` pads masks, and
// defaults to 0. torchvision pads masks with `fill` too, so a loader that loads a mask refuses a
// `fill` other than 0 unless `mask_fill` is also set.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "dlcache/array.hpp"

namespace dlcache {
namespace transforms {

enum class Interpolation : std::uint8_t { nearest, nearest_exact, bilinear, bicubic, lanczos };

enum class PaddingMode : std::uint8_t { constant, edge, reflect, symmetric };

/// A height and a width. One number means a square, except in Resize.
using Size = std::vector<std::int64_t>;

/// A low and a high bound. One number means that much either side of the neutral value.
using Range = std::vector<double>;

struct Resize {
  /// Two numbers are a height and a width, and one is the short side. If `size` is empty, the long
  /// side becomes `max_size`.
  Size size;
  Interpolation interpolation = Interpolation::bilinear;
  /// Limits the long side.
  std::optional<std::int64_t> max_size = std::nullopt;
  bool antialias = true;
};

/// An image smaller than the crop is padded with zeros.
struct CenterCrop {
  Size size;
  std::int64_t mask_fill = 0;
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

struct RandomHorizontalFlip {
  double p = 0.5;
  /// Lists each keypoint's mirror twin. It defaults to the cache's list. An empty list swaps none.
  std::optional<std::vector<std::int64_t>> flip_index = std::nullopt;
};

struct RandomVerticalFlip {
  double p = 0.5;
  std::optional<std::vector<std::int64_t>> flip_index = std::nullopt;
};

/// Casts images to float32, float16 or bfloat16.
struct ToDtype {
  DType dtype = DType::float32;
  /// Divides integers by their type's largest value.
  bool scale = false;
};

/// Computes (value - mean) / std. The images must already be floating point.
struct Normalize {
  /// `mean` and `std` have one value, or one for each channel.
  std::vector<double> mean;
  std::vector<double> std;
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

/// Positive angles turn clockwise. Warps interpolate as nearest or bilinear.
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
};

/// Positive angles turn anticlockwise.
struct RandomRotation {
  Range degrees = {0};
  Interpolation interpolation = Interpolation::nearest;
  /// Enlarges the output to hold the whole image.
  bool expand = false;
  std::optional<std::array<double, 2>> center = std::nullopt;
  std::vector<double> fill = {0};
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

/// Turns anticlockwise by one of these numbers of quarter turns.
struct RandomRotate90 {
  std::vector<std::int64_t> turns = {0, 1, 2, 3};
};

struct RandomPerspective {
  double distortion_scale = 0.5;
  double p = 0.5;
  Interpolation interpolation = Interpolation::bilinear;
  std::vector<double> fill = {0};
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

/// Tiles the sample and three others on a canvas of twice `size`. They meet at a random point in
/// the middle half of the canvas.
struct Mosaic {
  Size size;
  /// If this is empty, the fill is a grey of 114 out of 255.
  std::vector<double> fill = {};
  std::optional<std::int64_t> mask_fill = std::nullopt;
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

/// Drops the instances whose boxes do not meet these limits.
struct SanitizeBoundingBoxes {
  double min_size = 1;
  double min_area = 1;
  /// Visibility is the fraction of a box's area left since it was loaded or put into a mosaic.
  double min_visibility = 0;
  /// If set, this replaces `min_visibility` for an instance that has a polygon.
  std::optional<double> min_polygon_visibility = std::nullopt;
  std::optional<double> max_aspect_ratio = std::nullopt;
};

/// Stacks per-instance fields as B×count×..., and adds "instance_counts". The padding is 0, or -1
/// for labels. This transform runs last, wherever it is in the list.
struct PadInstances {
  std::int64_t count = 0;
  /// Drops a sample's later instances if it has too many, which is otherwise an error.
  bool truncate = false;
  /// If true, an instance whose box leaves the image keeps its row, with an empty box.
  bool keep_lost = false;
};

/// Adds "instance_masks", a uint8 plane for each instance. It runs last, wherever it is listed.
struct RenderPolygons {
  /// Each cell of a mask covers this many pixels along a side.
  std::int64_t stride = 1;
  /// Adds "instance_map" instead: one int32 plane of instance numbers from 1, the smallest on top.
  bool merged = false;
  /// A cell also counts if the polygon is this many pixels above, below or beside its centre.
  double margin = 0;
};

/// The kind of target that RenderKeypoints renders. docs/transforms.md describes each.
enum class MapStyle : std::uint8_t { gaussian, plateau, dekr, limbs };

/// Adds DeepLabCut's training targets as float32 planes: "heatmaps", "heatmap_weights", "vectors"
/// and "vector_weights", or those that the style has. It runs last, wherever it is listed.
struct RenderKeypoints {
  MapStyle style = MapStyle::gaussian;
  /// Each cell of a plane covers this many pixels along a side.
  double stride = 4;
  /// A point's targets reach this many pixels. For `limbs`, this is half a limb's width.
  double radius = 17;
  /// Sets the planes' size in cells. By default, they are just large enough to cover the image.
  Size size = {};
  std::string keypoints = "keypoints";
  /// This is put before the name of each added array.
  std::string prefix = {};
  /// This is the weight of a heatmap that has a hidden point. For `dekr`, it is the weight of the
  /// cells that are far from any point.
  std::optional<double> background = std::nullopt;
  /// If set, "vectors" holds the offsets from cells to points, in pixels multiplied by this.
  std::optional<double> vector_scale = std::nullopt;
  /// Names a per-instance label field. Each identity then gets a heatmap, instead of each point.
  std::optional<std::string> identities = std::nullopt;
  /// Lists the pairs of keypoints that the style `limbs` connects.
  std::vector<std::array<std::int64_t, 2>> limbs = {};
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

/// Selects whose histogram equalisation to reproduce. torchvision's is the same as Pillow's.
enum class Equalization : std::uint8_t { pillow, opencv };

struct RandomEqualize {
  double p = 0.5;
  Equalization method = Equalization::pillow;
};

struct Grayscale {
  std::int64_t num_output_channels = 1;
};

struct RandomGrayscale {
  double p = 0.1;
};

struct GaussianBlur {
  /// The kernel's size is a width and a height, or one number for both.
  std::vector<std::int64_t> kernel_size;
  /// Sigma is one value, or a range to draw from.
  std::vector<double> sigma = {0.1, 2};
};

/// Averages along a random line in a square.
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
};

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

/// MixUp and CutMix mix in another sample, and turn a label into a float32 weight for each class.
/// They refuse a label of -1, and any loaded field that they cannot mix, such as an array that
/// describes the whole sample.
struct MixUp {
  double alpha = 1;
  /// This defaults to the number of the cache's classes.
  std::optional<std::int64_t> num_classes = std::nullopt;
};

struct CutMix {
  double alpha = 1;
  std::optional<std::int64_t> num_classes = std::nullopt;
};

struct Compose;
struct RandomApply;
struct RandomChoice;

/// Holds any one transform. Later releases may add alternatives.
using Transform =
    std::variant<Resize, CenterCrop, RandomCrop, RandomResizedCrop, RandomHorizontalFlip,
                 RandomVerticalFlip, ToDtype, Normalize, Pad, PadIfNeeded, LetterBox, RandomAffine,
                 RandomRotation, RandomRotate90, RandomPerspective, Mosaic, RandomKeypointCrop,
                 SanitizeBoundingBoxes, PadInstances, RenderPolygons, RandomHSV, ColorJitter,
                 RandomEqualize, Grayscale, RandomGrayscale, GaussianBlur, MotionBlur,
                 GaussianNoise, RandomErasing, MixUp, CutMix, RandAugment, Compose, RandomApply,
                 RandomChoice, RenderKeypoints>;

struct Compose {
  std::vector<Transform> transforms;
};

struct RandomApply {
  std::vector<Transform> transforms;
  double p = 0.5;
};

struct RandomChoice {
  std::vector<Transform> transforms;
  /// Gives each transform a weight. If it is empty, all are equally likely.
  std::vector<double> p = {};
};

}  // namespace transforms

using transforms::Transform;

}  // namespace dlcache
