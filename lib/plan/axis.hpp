// What crops, flips, pads and resizes do to one axis of one image. The renderer multiplies the
// steps out into one set of filter weights, so the image is resampled once however many there are.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "dlcache/transforms/options.hpp"

namespace dlcache {

/// How a warp samples its source.
enum class WarpFilter : std::uint8_t { nearest, bilinear, bicubic };

/// One geometric step along one axis.
struct AxisStep {
  enum class Kind : std::uint8_t { crop, flip, pad, resize };

  Kind kind = Kind::crop;
  /// The axis's size before and after the step.
  std::int64_t in = 0;
  std::int64_t out = 0;
  /// For a crop or a pad, this is the input position on which output 0 lies.
  std::int64_t offset = 0;
  transforms::PaddingMode padding = transforms::PaddingMode::constant;
  transforms::Interpolation interpolation = transforms::Interpolation::bilinear;
  bool antialias = false;
};

/// All the steps of an axis as one linear map: output = source × scale + offset.
struct LinearMap {
  double scale = 1;
  double offset = 0;
  /// The range of source coordinates that is visible in the output.
  double start = 0;
  double stop = 0;
  /// If this is unset, pixels are copied.
  std::optional<WarpFilter> filter;
};

/// Returns the filter with which a warp gives the same pixels as a resize, or nothing if none does.
std::optional<WarpFilter> as_warp(transforms::Interpolation interpolation, bool antialiases);

/// The steps of one axis, in order. Adding one throws Error if the axis would become too long.
class Axis {
 public:
  explicit Axis(std::int64_t source_size);

  /// Returns the size after all the steps.
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::span<const AxisStep> steps() const { return steps_; }

  /// The range must lie within the present size.
  void crop(std::int64_t start, std::int64_t size);
  void flip();
  void pad(std::int64_t before, std::int64_t after, transforms::PaddingMode mode);
  void resize(std::int64_t size, transforms::Interpolation interpolation, bool antialias);

  /// Returns nothing if the axis has several resizes, or a step that a warp cannot do.
  [[nodiscard]] std::optional<LinearMap> as_linear_map() const;

 private:
  void add(AxisStep step, std::int64_t size);

  std::int64_t size_;
  std::vector<AxisStep> steps_;
};

}  // namespace dlcache
