// The operations that change an image's values after its geometry is done. They are plain data:
// every random parameter has been drawn. render/pixel_ops.cpp runs them.
#pragma once

#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "dlcache/transforms/colour.hpp"
#include "plan/mesh.hpp"

namespace dlcache {

struct ImagePass;
class Labels;

/// What an operation's result for one pixel depends on. A later crop is done before an operation
/// that depends only on the `pixel`, and a later flip also before one that needs the `histogram`.
/// That gives the same values for less work.
enum class DependsOn : std::uint8_t { pixel, histogram, position };

/// Integer results are rounded, and clipped to the range of their dtype.
namespace ops {

/// Computes value × gain + offset, in the units of the image's dtype.
struct ScaleLevels {
  static constexpr DependsOn kDependsOn = DependsOn::pixel;
  float gain = 1;
  float offset = 0;
};

/// Multiplies each value's distance from the image's mean grey by `factor`.
struct AdjustContrast {
  static constexpr DependsOn kDependsOn = DependsOn::histogram;
  float factor = 1;
};

/// Multiplies each value's distance from its pixel's grey by `factor`. The image is uint8.
struct AdjustSaturation {
  static constexpr DependsOn kDependsOn = DependsOn::pixel;
  float factor = 1;
};

/// Adds to the hue, where 1 is a full circle, and multiplies saturation and value. The image is
/// uint8. With one channel, only `value` applies.
struct AdjustHsv {
  static constexpr DependsOn kDependsOn = DependsOn::pixel;
  static constexpr double kMaxHueGain = 0.08;
  float hue = 0;
  float saturation = 1;
  float value = 1;
  /// Multiplies the hue by 1 + `hue` instead. `hue` must then be within ±`kMaxHueGain`.
  bool scales_hue = false;
};

/// Makes a uint8 image grey, with this many equal channels.
struct ToGray {
  static constexpr DependsOn kDependsOn = DependsOn::pixel;
  std::int64_t channels = 1;
};

/// Clears the lowest bits of each uint8 value.
struct Posterize {
  static constexpr DependsOn kDependsOn = DependsOn::pixel;
  unsigned dropped_bits = 0;
};

/// Inverts the uint8 values from `threshold` up.
struct Solarize {
  static constexpr DependsOn kDependsOn = DependsOn::pixel;
  double threshold = 0;
};

/// Adds `amount` to the uint8 values below 128.
struct SolarizeAdd {
  static constexpr DependsOn kDependsOn = DependsOn::pixel;
  unsigned amount = 0;
};

/// Raises each value, as a fraction of white, to this power. A negative value keeps its sign.
struct AdjustGamma {
  static constexpr DependsOn kDependsOn = DependsOn::pixel;
  double gamma = 1;
};

/// Channel i of a uint8 image with three channels becomes what was channel `order[i]`.
struct PermuteChannels {
  static constexpr DependsOn kDependsOn = DependsOn::pixel;
  std::array<std::size_t, 3> order = {0, 1, 2};
};

/// Stretches each channel of a uint8 image to the whole range.
struct AutoContrast {
  static constexpr DependsOn kDependsOn = DependsOn::histogram;
};

/// Equalises the histogram of each channel of a uint8 image.
struct Equalize {
  static constexpr DependsOn kDependsOn = DependsOn::histogram;
  transforms::Equalization method = transforms::Equalization::pillow;
};

/// Equalises a uint8 image's lightness in a grid of tiles, with limited contrast.
struct EqualizeTiles {
  static constexpr DependsOn kDependsOn = DependsOn::position;
  float clip_limit = 1;
  int down = 1;
  int across = 1;
};

/// Computes value × `centre` + the sum of its eight neighbours × `outer`.
struct Sharpen {
  static constexpr DependsOn kDependsOn = DependsOn::position;
  float centre = 1;
  float outer = 0;
  /// If true, the outermost pixels stay as they are. Otherwise the image is mirrored at its edges.
  bool keeps_border = false;
};

/// Filters each axis with an odd number of weights that are not negative and sum to 1.
struct SeparableBlur {
  static constexpr DependsOn kDependsOn = DependsOn::position;
  std::vector<float> down, across;
};

/// Replaces each pixel by the mean of the pixels at 1 to 255 offsets from it, as rows and columns.
struct AverageOffsets {
  static constexpr DependsOn kDependsOn = DependsOn::position;
  std::vector<std::array<int, 2>> offsets;
};

/// Adds Gaussian noise, in the units of the image's dtype.
struct AddNoise {
  static constexpr DependsOn kDependsOn = DependsOn::position;
  float mean = 0;
  float sigma = 0;
  std::uint64_t seed = 0;
};

/// Fills a rectangle, and adds Gaussian noise to it unless `sigma` is empty.
struct Erase {
  static constexpr DependsOn kDependsOn = DependsOn::position;
  Slice rows, columns;
  /// These have a value for each channel, in the units of the image's dtype.
  std::vector<float> fill, sigma;
  std::uint64_t seed = 0;
  /// If true, and only such operations follow, the values reach the floats of a batch without being
  /// rounded or clipped to the image's dtype.
  bool unclipped = false;
};

/// Resamples the image through a mesh. `fill` shows where that leaves the image, and must outlive
/// the plan.
struct Remap {
  static constexpr DependsOn kDependsOn = DependsOn::position;
  std::shared_ptr<const Mesh> mesh;
  bool bilinear = false;
  std::span<const float> fill;
};

/// Computes value × (1 - share) + other × share. The other image has the same size.
struct Blend {
  static constexpr DependsOn kDependsOn = DependsOn::position;
  std::shared_ptr<const ImagePass> other;
  float share = 0;
};

/// Replaces a rectangle by another image of that rectangle's size.
struct Paste {
  static constexpr DependsOn kDependsOn = DependsOn::position;
  std::shared_ptr<const ImagePass> other;
  Slice rows, columns;
};

/// Does the same for only the pixels within some polygons, or within `margin` of them.
struct PastePolygons {
  static constexpr DependsOn kDependsOn = DependsOn::position;
  std::shared_ptr<const ImagePass> other;
  Slice rows, columns;
  /// These hold the polygons, in the coordinates of the other image.
  std::shared_ptr<const Labels> labels;
  double margin = 0;
};

}  // namespace ops

using PixelOp =
    std::variant<ops::ScaleLevels, ops::AdjustContrast, ops::AdjustSaturation, ops::AdjustHsv,
                 ops::ToGray, ops::Posterize, ops::Solarize, ops::AutoContrast, ops::Equalize,
                 ops::SolarizeAdd, ops::AdjustGamma, ops::PermuteChannels, ops::EqualizeTiles,
                 ops::Sharpen, ops::Remap, ops::SeparableBlur, ops::AverageOffsets, ops::AddNoise,
                 ops::Erase, ops::Blend, ops::Paste, ops::PastePolygons>;

inline DependsOn depends_on(const PixelOp& op) {
  return std::visit([](const auto& own) { return own.kDependsOn; }, op);
}

}  // namespace dlcache
