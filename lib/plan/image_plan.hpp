// How one image or mask of a sample is to be rendered from its stored bytes. Nothing here reads a
// pixel. One thread builds a plan, and any threads may then read it.
#pragma once

#include <string_view>

#include "plan/axis.hpp"
#include "plan/geometry.hpp"
#include "plan/pixel_ops.hpp"
#include "store/column.hpp"

namespace dlcache {

/// The value of padding for each channel, in the image's stored dtype. It must outlive the plan.
using PixelFill = std::span<const float>;

/// Names a compressed image that several views of a sample read, so that it is decoded only once.
struct SharedSource {
  const void* sample = nullptr;
  std::size_t field = 0;

  bool operator==(const SharedSource&) const = default;
};

/// The pixels that a pass reads: the result of the `earlier` pass or the array that a Callback has
/// `given`, if one of those is set, and otherwise `stored`.
struct PixelSource {
  StoredValue stored = {};
  std::shared_ptr<const ImagePass> earlier = nullptr;
  std::optional<SharedSource> shared = std::nullopt;
  std::shared_ptr<const Array> given = nullptr;
};

/// Geometry that treats the two axes independently: crops, flips, quarter turns, pads and resizes.
/// It gives exactly what the steps would give one by one, at the edges too.
struct SeparableGeometry {
  PixelSource source;
  /// The steps along the source's own axes.
  Axis y, x;
  /// Whether rows and columns are exchanged after those steps.
  bool transposed = false;

  /// These return the axes that run down and across the result.
  Axis& down() { return transposed ? x : y; }
  Axis& across() { return transposed ? y : x; }
};

/// One source of a warp or a mosaic.
struct Layer {
  PixelSource source;
  /// Maps coordinates of the result to those of the source.
  Matrix to_source;
  /// The part of the source that may be read.
  Slice rows, columns;
  /// The layer is visible where all of these hold, in coordinates of the result.
  std::vector<HalfPlane> limits;
};

/// An operation in its place in a pass.
struct PlannedOp {
  PixelOp op;
  /// It is at least what the operation depends on, and says which later steps may go before it.
  DependsOn depends_on = DependsOn::position;
  /// The loader's statistics count the operation's time under this name.
  std::string_view transform;
};

/// One resampling of the sources into an image of this size, followed by operations on its values.
struct ImagePass {
  std::int64_t height = 0;
  std::int64_t width = 0;
  DType dtype = DType::uint8;
  /// The number of channels before the operations.
  std::int64_t channels = 0;
  /// The geometry is `separable` if that is set, and otherwise `layers`.
  std::optional<SeparableGeometry> separable = std::nullopt;
  std::vector<Layer> layers = {};
  /// How the layers are resampled. If it is unset, they are copied.
  std::optional<WarpFilter> filter = std::nullopt;
  /// It is empty if the sources cover the whole image.
  PixelFill fill = {};
  std::vector<PlannedOp> ops = {};
  /// Whether two samples of a batch read the result, which is then rendered only once.
  bool is_shared = false;
};

/// Folds steps into as few passes as give the same pixels. A step that does not fit the present
/// pass ends it, and its result becomes the source of a new one. Most images need only one pass.
class ImagePlan {
 public:
  /// `source` holds a value of this image, mask or dense field. A mask is planned as uint8, with a
  /// channel for each byte of its dtype. Only an image is interpolated: the others are always
  /// resampled by nearest neighbour.
  ImagePlan(const PixelSource& source, const Field& field);

  /// The image is this many times as high and as wide as the first of its sample.
  std::int64_t scale = 1;

  [[nodiscard]] bool is_image() const { return kind_ == Kind::image; }
  [[nodiscard]] DType dtype() const { return pass_.dtype; }
  /// These three describe the image after all the steps so far.
  [[nodiscard]] std::int64_t height() const { return pass_.height; }
  [[nodiscard]] std::int64_t width() const { return pass_.width; }
  [[nodiscard]] std::int64_t channels() const;

  /// Returns the pass that gives the finished image. Earlier passes are among its sources.
  [[nodiscard]] const ImagePass& last_pass() const { return pass_; }
  /// Gives the plan up, so that an operation on another image can read its result.
  std::shared_ptr<const ImagePass> release() &&;

  /// Ends the pass, so that copies of this plan read its result and do not render it again.
  void share();

  /// The rows and columns must lie within the image.
  void crop(Slice rows, Slice columns);
  void flip(bool vertically);
  /// `rows` and `columns` are the extent of the padded image, counted from the old top left corner.
  void pad(Slice rows, Slice columns, transforms::PaddingMode mode, PixelFill fill);
  void resize(std::int64_t height, std::int64_t width, transforms::Interpolation interpolation,
              bool antialias);
  /// Applies an affine or perspective transform. `forward` maps input to output coordinates. Leave
  /// `filter` unset if it maps whole pixels to whole pixels, and `fill` empty if it also maps the
  /// old image exactly onto the new one, as a quarter turn does.
  void warp(const Matrix& forward, std::int64_t height, std::int64_t width,
            std::optional<WarpFilter> filter, PixelFill fill);
  /// Lays another image over this one. Both must just have been warped to one size with one fill,
  /// and must not overlap except in that fill.
  void merge(ImagePlan other);
  void add(PlannedOp op) { pass_.ops.push_back(std::move(op)); }

 private:
  [[nodiscard]] bool ops_depend_at_most_on(DependsOn limit) const;
  [[nodiscard]] bool takes(PixelFill fill) const;
  [[nodiscard]] bool takes(std::optional<WarpFilter> filter) const {
    return !filter || !pass_.filter || filter == pass_.filter;
  }
  void end_pass();
  void rotate_axes(const Matrix& forward);
  bool try_layers();
  void move(const Matrix& forward, std::int64_t height, std::int64_t width);

  ImagePass pass_;
  Kind kind_;
  /// Two resizes are not fused into one matrix, since the first may be meant to lose detail.
  bool resized_ = false;
};

}  // namespace dlcache
