// What transforms fold themselves into: one sample, with its pixels not yet read. Each geometric
// step is done to all its images, masks and labels at once.
#pragma once

#include <span>
#include <vector>

#include "augment/image_plan.hpp"
#include "augment/labels.hpp"
#include "store/cache.hpp"

namespace dlcache {

/// The stored value of padding, for each of a plan's images. It must outlive the plan.
using Fills = std::vector<std::vector<float>>;

/// What transforms chose by the labels of a clip's first frame, for the others to follow.
struct Choices {
  std::vector<Point> points;
  std::size_t next = 0;
};

class Plan {
 public:
  /// Geometry needs all images to have one size. A mask is uint8, with a channel for each byte.
  struct Entry {
    ImagePlan image;
    bool is_mask = false;
  };

  std::vector<Entry> parts;
  Labels labels;
  /// The sample's own, with its place and its fields that no transform changes.
  std::int64_t index = 0;
  FrameLocation place;
  Record record;
  Reads* reads = nullptr;
  std::span<const ValueSlice> others;
  /// While the transforms run.
  Choices* choices = nullptr;
  /// From the stored pixels of the sample itself, not of any that is mixed into it.
  Matrix matrix;

  [[nodiscard]] std::int64_t height() const { return parts.front().image.height(); }
  [[nodiscard]] std::int64_t width() const { return parts.front().image.width(); }
  [[nodiscard]] Rect frame() const {
    return {0, 0, static_cast<double>(width()), static_cast<double>(height())};
  }

  /// The result of `choose`, or the one that the clip's first frame had.
  template <typename Choose>
  Point choose_once(const Choose& choose) {
    if (choices->next == choices->points.size()) {
      choices->points.push_back(choose());
    }
    return choices->points[choices->next++];
  }

  /// A crop that may overhang, which is the first step. It needs no images.
  void cut_out(const std::array<Slice, 2>& window, const Fills& fills);

  void crop(std::int64_t top, std::int64_t left, std::int64_t height, std::int64_t width);
  void flip(bool vertically);
  void pad(std::int64_t left, std::int64_t top, std::int64_t right, std::int64_t bottom,
           transforms::PaddingMode mode, const Fills& fills);

  /// Pads the sides that are shorter, equally on both ends or only after. An odd pixel goes after.
  void pad_to(std::int64_t height, std::int64_t width, bool centered, transforms::PaddingMode mode,
              const Fills& fills);

  void resize(std::int64_t height, std::int64_t width, transforms::Interpolation interpolation,
              bool antialias);

  /// As for a ImagePlan. `fills` may be empty.
  void warp(const Matrix& forward, std::int64_t height, std::int64_t width,
            std::optional<bool> bilinear, const Fills& fills);

  /// For each image.
  void add(const Effect& effect);

  /// Gives the effects that have no name yet this transform's.
  void name_effects(std::string_view transform);

  /// Throws Error, naming the transform, unless the two have one size.
  void require_size_of(const Plan& other, std::string_view transform) const;

 private:
  void follow(const Matrix& forward);
};

}  // namespace dlcache
