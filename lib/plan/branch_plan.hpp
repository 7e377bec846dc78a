// What one list of transforms makes of one sample. Labels are moved at once, and pixels are only
// planned. One thread builds a plan, and any threads may then read it.
#pragma once

#include "plan/image_plan.hpp"
#include "plan/labels.hpp"

namespace dlcache {

/// The value of padding for each image and mask of a plan, in their order. It must outlive the
/// plan.
using Fills = std::vector<std::vector<float>>;

/// The points that transforms chose by the labels of a clip's first frame. The other frames replay
/// them, so that all frames get the same geometry.
struct ClipChoices {
  std::vector<Point> points;
  std::size_t next = 0;
};

/// Takes rows or columns of a sample's first image, and returns the same part of this one.
Slice at_scale_of(const ImagePlan& image, Slice range);

/// Each geometric method applies to every image, mask and label of the sample at once. Those
/// methods need at least one image or mask. Sizes and coordinates are those of the first, and each
/// of the others is its `scale` times as large.
class BranchPlan {
 public:
  /// The sample's index in the dataset that the loader was given.
  std::int64_t index = 0;
  /// The loaded images and masks, in the order of the loader's fields.
  std::vector<ImagePlan> images;
  Labels labels;
  /// Maps the sample's stored coordinates to the present ones. Samples that are mixed in have no
  /// part in it.
  Matrix matrix;
  /// The height and width that the images had before PadBatch, once that has run.
  std::optional<std::array<std::int64_t, 2>> unpadded;
  /// What a last Callback has returned in place of the images.
  std::vector<Array> results;
  /// Collects the bytes that the images need from storage. It may be null.
  Reads* reads = nullptr;
  /// These two are set only while the transforms run. `transform` names the one that is running.
  ClipChoices* choices = nullptr;
  std::string_view transform;

  [[nodiscard]] std::int64_t height() const { return images.front().height(); }
  [[nodiscard]] std::int64_t width() const { return images.front().width(); }
  /// Returns the rectangle that the images cover.
  [[nodiscard]] Rect frame() const { return {0, 0, real(width()), real(height())}; }

  /// Returns the result of `choose`. For a clip's later frames, it returns the first frame's.
  template <typename Choose>
  Point choose_once(const Choose& choose) {
    if (choices->next == choices->points.size()) {
      choices->points.push_back(choose());
    }
    return choices->points[choices->next++];
  }

  /// Crops to a view's window, which may overhang the image. It must be the first step, and it also
  /// works if no image is loaded.
  void crop_to_window(const std::array<Slice, 2>& window, const Fills& fills);
  /// Throws Error unless the rectangle has pixels and lies within the images. It clips the labels.
  void crop(std::int64_t top, std::int64_t left, std::int64_t height, std::int64_t width);
  /// It moves keypoints, but does not exchange the left ones with the right ones.
  void flip(bool vertically);
  /// Reflect padding copies pixels but not labels: an object in the padding has no box.
  void pad(std::int64_t left, std::int64_t top, std::int64_t right, std::int64_t bottom,
           transforms::PaddingMode mode, const Fills& fills);
  /// Pads each axis that is shorter than this, on both ends if `centered` and otherwise at the
  /// right and bottom. An odd pixel goes to the right or bottom.
  void pad_to(std::int64_t height, std::int64_t width, bool centered, transforms::PaddingMode mode,
              const Fills& fills);
  void resize(std::int64_t height, std::int64_t width, transforms::Interpolation interpolation,
              bool antialias);
  /// Multiplies both sides by `factor`, and drops their fractions, as torchvision does.
  void rescale(double factor, transforms::Interpolation interpolation, bool antialias);

  /// Applies an affine or perspective transform. `forward` maps input to output coordinates. Leave
  /// `filter` unset if it maps whole pixels to whole pixels, and `fills` empty if it also maps
  /// the old image exactly onto the new one.
  void warp(const Matrix& forward, std::int64_t height, std::int64_t width,
            std::optional<WarpFilter> filter, const Fills& fills);

  /// Does the same for a perspective transform whose horizon may cross the sample. What lies beyond
  /// that is not shown. `growth` is as for `Labels::project`.
  void project(const Matrix& forward, double growth, std::int64_t height, std::int64_t width,
               WarpFilter filter, const Fills& fills);

  /// Bends the sample by a mesh. `matrix` does not follow it.
  void bend(Mesh mesh, bool bilinear, const Fills& fills);

  /// Blends in this share of another sample of the same size, and joins the labels of both.
  void blend(BranchPlan other, double share);

  /// Replaces a rectangle by that of another sample of the same size, with its labels.
  void paste(BranchPlan other, Slice rows, Slice columns);

  /// Does the same for the pixels alone.
  void paste_pixels(std::vector<ImagePlan> others, Slice rows, Slice columns);

  /// Adds all instances of another sample of the same size, with the pixels that are within
  /// `margin` of their polygons. Each must have a polygon.
  void paste_instances(BranchPlan other, double margin);

  /// Adds an operation to every image, and to no mask or dense field. `at_least` keeps later
  /// geometry from being done before it.
  void add(const PixelOp& op, DependsOn at_least = DependsOn::pixel);
  /// Adds an operation to one of `images`.
  void add(ImagePlan& image, const PixelOp& op) const {
    image.add({op, depends_on(op), transform});
  }

  /// Sets each image's `scale` from its size. Throws Error, naming the running transform, for one
  /// that is not a whole multiple of the first.
  void measure_scales();

  /// Throws Error, naming the running transform, unless the other plan has this one's size.
  void require_size_of(const BranchPlan& other) const;

  /// Does the same unless each of the other plan's images has the `scale` of this one's.
  void require_scales_of(const BranchPlan& other) const;

 private:
  void follow(const Matrix& forward);
};

}  // namespace dlcache
