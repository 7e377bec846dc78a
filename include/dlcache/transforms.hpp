// Transforms are plain values, with the names, parameters and distributions of torchvision v2's
// where it has them. A Loader checks them when it is made, and runs them on all fields of a sample
// at once.
//
// A `fill` is for images, and has one value or one for each channel. Masks are padded with
// `mask_fill`, or with 0 if that is unset. torchvision pads masks with `fill` too, so a loader that
// loads a mask refuses a `fill` other than 0 that comes without a `mask_fill`.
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

/// Height and width. One number means a square, except in Resize.
using Size = std::vector<std::int64_t>;

/// Low and high; or one number, for that much either side of what changes nothing.
using Range = std::vector<double>;

struct Resize {
  /// Height and width; or the short side; or empty, to bring the long side to `max_size`.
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
  /// None; or for all sides; or for left and right, top and bottom; or left, top, right, bottom.
  std::vector<std::int64_t> padding = {};
  /// Pads an image smaller than the crop, which is otherwise an error.
  bool pad_if_needed = false;
  std::vector<double> fill = {0};
  PaddingMode padding_mode = PaddingMode::constant;
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

struct RandomResizedCrop {
  Size size;
  /// The range of the crop's share of the image's area.
  std::array<double, 2> scale = {0.08, 1.0};
  /// The range of the crop's width over its height.
  std::array<double, 2> ratio = {3.0 / 4.0, 4.0 / 3.0};
  Interpolation interpolation = Interpolation::bilinear;
  bool antialias = true;
};

struct RandomHorizontalFlip {
  double p = 0.5;
  /// Each keypoint's mirror twin. Unset, the cache's; empty, none are swapped.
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

/// (value - mean) / std, on images that are already floating point.
struct Normalize {
  /// One value, or one for each channel.
  std::vector<double> mean;
  std::vector<double> std;
};

struct Pad {
  /// For all sides; or for left and right, top and bottom; or left, top, right, bottom.
  std::vector<std::int64_t> padding;
  std::vector<double> fill = {0};
  PaddingMode padding_mode = PaddingMode::constant;
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

/// Pads each side up to `size`, and then up to a multiple.
struct PadIfNeeded {
  Size size = {1};
  std::int64_t multiple = 1;
  /// False keeps the image at the top left.
  bool centered = true;
  std::vector<double> fill = {0};
  PaddingMode padding_mode = PaddingMode::constant;
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

/// Resizes to fit inside `size`, keeping the shape, and pads the rest.
struct LetterBox {
  Size size;
  bool scale_up = true;
  bool centered = true;
  Interpolation interpolation = Interpolation::bilinear;
  bool antialias = false;
  /// Empty, a grey of 114 levels in 255.
  std::vector<double> fill = {};
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

/// Positive angles turn clockwise. Warps interpolate as nearest or bilinear.
struct RandomAffine {
  Range degrees = {0};
  /// The largest shifts along x and y, as shares of the output's width and height.
  std::optional<std::array<double, 2>> translate = std::nullopt;
  std::optional<std::array<double, 2>> scale = std::nullopt;
  /// Degrees along x; with four numbers, along x and then y.
  Range shear = {};
  Interpolation interpolation = Interpolation::nearest;
  std::vector<double> fill = {0};
  /// x and y; unset, the image's centre.
  std::optional<std::array<double, 2>> center = std::nullopt;
  /// The output's, with the same centre as the input; empty, the input's.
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

/// The sample and three others meet at a random point in the middle half of a canvas of twice
/// `size`.
struct Mosaic {
  Size size;
  /// Empty, a grey of 114 levels in 255.
  std::vector<double> fill = {};
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

/// `density` favours keypoints with close neighbours, and `hybrid` is that or `uniform` at even
/// odds.
enum class CropSampling : std::uint8_t { uniform, keypoints, density, hybrid };

/// A crop that is likely to hold a visible keypoint. A smaller image is padded.
struct RandomKeypointCrop {
  Size size;
  /// The point moves right and down by up to this share of the crop.
  double max_shift = 0.1;
  CropSampling sampling = CropSampling::hybrid;
  std::vector<double> fill = {0};
  std::optional<std::int64_t> mask_fill = std::nullopt;
  /// False also aims at hidden points, and at those of every field, as DeepLabCut does.
  bool visible_only = true;
};

/// Drops the instances whose boxes fall short of these.
struct SanitizeBoundingBoxes {
  double min_size = 1;
  double min_area = 1;
  /// The share of its area that is left since it was loaded, or put into a mosaic.
  double min_visibility = 0;
  /// The same for an instance with a polygon, if that differs.
  std::optional<double> min_polygon_visibility = std::nullopt;
  std::optional<double> max_aspect_ratio = std::nullopt;
};

/// Stacks per-instance fields as B×count×..., padded with 0, or -1 for labels, and adds
/// "instance_counts". It acts last, wherever it stands.
struct PadInstances {
  std::int64_t count = 0;
  /// Drops a sample's later instances if it has too many, which is otherwise an error.
  bool truncate = false;
  /// An instance whose box leaves the picture keeps its row, with an empty box.
  bool keep_lost = false;
};

/// Adds "instance_masks", a uint8 plane for each instance. It acts last, wherever it stands.
struct RenderPolygons {
  /// Pixels along the side of a mask's cell.
  std::int64_t stride = 1;
  /// Adds "instance_map" instead: one int32 plane of instance numbers from 1, the smaller on top.
  bool merged = false;
  /// A cell also counts if the polygon is this many pixels above, below or beside its centre.
  double margin = 0;
};

enum class MapStyle : std::uint8_t { gaussian, plateau, dekr, limbs };

/// Adds DeepLabCut's training targets, as float32 planes: "heatmaps", "heatmap_weights", "vectors"
/// and "vector_weights", or those that the style has. It acts last, wherever it stands.
struct RenderKeypoints {
  MapStyle style = MapStyle::gaussian;
  /// Pixels along the side of a cell.
  double stride = 4;
  /// In pixels: how far a point's targets reach, or half a limb's width.
  double radius = 17;
  /// In cells; empty, as many as cover the picture.
  Size size = {};
  std::string keypoints = "keypoints";
  /// Goes before the names.
  std::string prefix = {};
  /// The weight of a heatmap that has a hidden point; for dekr, of the cells far from any point.
  std::optional<double> background = std::nullopt;
  /// Adds the steps from the cells to the points, in pixels times this.
  std::optional<double> vector_scale = std::nullopt;
  /// A label for each instance. There is then a heatmap for each identity, not for each point.
  std::optional<std::string> identities = std::nullopt;
  /// Pairs of points.
  std::vector<std::array<std::int64_t, 2>> limbs = {};
};

/// Adds to the hue, where 1 is a full circle, and multiplies saturation and value.
struct RandomHSV {
  Range hue = {0.015};
  Range saturation = {0.7};
  Range value = {0.4};
  /// Multiplies the hue, counted from red, by 1 + `hue` instead. That is then within ±0.08.
  bool scale_hue = false;
};

struct ColorJitter {
  Range brightness = {};
  Range contrast = {};
  Range saturation = {};
  Range hue = {};
};

/// torchvision's is Pillow's.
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
  /// Width and height, or one number for both.
  std::vector<std::int64_t> kernel_size;
  /// One value, or a range.
  std::vector<double> sigma = {0.1, 2};
};

/// Averages along a random line in a square.
struct MotionBlur {
  /// The square's side: one odd number, or a range.
  std::vector<std::int64_t> kernel_size = {3, 7};
  /// Lets the line miss the centre, which moves the picture under its labels.
  bool allow_shifted = false;
};

/// In shares of the dtype's range.
struct GaussianNoise {
  double mean = 0;
  /// One value, or a range over which the variance is uniform.
  std::vector<double> sigma = {0.1};
};

struct RandomErasing {
  double p = 0.5;
  std::array<double, 2> scale = {0.02, 0.33};
  /// The range of the patch's height over its width.
  std::array<double, 2> ratio = {0.3, 3.3};
  /// One value, or one for each channel; unset, standard normal noise.
  std::optional<std::vector<double>> value = std::vector{0.0};
};

/// Applies `num_ops` of torchvision's fourteen steps, each drawn anew.
struct RandAugment {
  std::int64_t num_ops = 2;
  /// From 0 to `num_magnitude_bins` - 1.
  std::int64_t magnitude = 9;
  std::int64_t num_magnitude_bins = 31;
  Interpolation interpolation = Interpolation::nearest;
  std::vector<double> fill = {0};
  std::optional<std::int64_t> mask_fill = std::nullopt;
};

/// These two mix in another sample, and make a label a float32 share for each class. They refuse a
/// label of -1, and a loaded field that they cannot mix, such as an array for the whole sample.
struct MixUp {
  double alpha = 1;
  /// Unset, the cache's classes.
  std::optional<std::int64_t> num_classes = std::nullopt;
};

struct CutMix {
  double alpha = 1;
  std::optional<std::int64_t> num_classes = std::nullopt;
};

struct Compose;
struct RandomApply;
struct RandomChoice;

/// Later releases add alternatives.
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
  /// A weight for each; empty, equal ones.
  std::vector<double> p = {};
};

}  // namespace transforms

using transforms::Transform;

}  // namespace dlcache
