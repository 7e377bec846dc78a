#include "compiler/fit_labels.hpp"

#include <cmath>

namespace dlcache {
namespace {

/// An overshoot of fewer pixels is the file's rounding, and is not counted.
constexpr float kRounding = 0.05F;

class Fitter {
 public:
  Fitter(FrameSize frame, int orientation, cv::Size stored)
      : size_{static_cast<float>(frame.width), static_cast<float>(frame.height)},
        orientation_(orientation),
        stored_(stored) {}

  void fit(Annotations& labels) const {
    std::vector<Instance> kept;
    for (Instance& instance : labels.instances) {
      if (!labels.range_checked) {
        check(instance, labels.place);
      }
      const BoxCorners box = {clamp(instance.box.low), clamp(instance.box.high)};
      if (box.empty()) {
        ++labels.changes[Change::empty_boxes_left_out];
        continue;
      }
      if (is_outside(instance.box.low, {kRounding, kRounding}) ||
          is_outside(instance.box.high, {kRounding, kRounding})) {
        ++labels.changes[Change::boxes_clipped];
      }
      const Position a = move(box.low);
      const Position b = move(box.high);
      instance.box = {{std::min(a.x, b.x), std::min(a.y, b.y)},
                      {std::max(a.x, b.x), std::max(a.y, b.y)}};
      for (Ring& ring : instance.rings) {
        std::ranges::transform(ring, ring.begin(), [&](Position point) { return move(point); });
      }
      fit(instance.keypoints, labels);
      kept.push_back(std::move(instance));
    }
    labels.instances = std::move(kept);
    fit(labels.unique_keypoints, labels);
  }

 private:
  void fit(std::vector<SourceKeypoint>& points, Annotations& labels) const {
    for (SourceKeypoint& point : points) {
      if (point.visibility > 0 && is_outside(point.at, {kRounding, kRounding})) {
        ++labels.changes[Change::outside_keypoints_left_out];
        point.visibility = 0;
      }
      point.at = point.visibility > 0 ? move(clamp(point.at)) : Position();
    }
  }

  /// An object may overhang the image. Returns how it shows that it is not of this image, or null.
  [[nodiscard]] const char* misfit(const BoxCorners& extent) const {
    const auto [low, high] = extent;
    const Position slack = {std::max(size_.x / 100, 1.0F) + kRounding,
                            std::max(size_.y / 100, 1.0F) + kRounding};
    if (high.x < -slack.x || high.y < -slack.y || low.x > size_.x + slack.x ||
        low.y > size_.y + slack.y) {
      return "wholly";
    }
    return is_outside(low, size_) || is_outside(high, size_) ? "more than a whole image's size"
                                                             : nullptr;
  }

  void check(const Instance& instance, const std::string& place) const {
    const auto check_inside = [&](const BoxCorners& extent, std::string_view what) {
      if (const char* how = misfit(extent)) {
        fail(
            "{} {}: the {} extends from ({}, {}) to ({}, {}), which is {} outside the {}x{} image. "
            "Check that the label belongs to this image and uses the right units",
            place, instance.origin, what, extent.low.x, extent.low.y, extent.high.x, extent.high.y,
            how, size_.x, size_.y);
      }
    };
    const auto [low, high] = instance.box;
    check_inside(instance.box, "box");
    if (!instance.rings.empty()) {
      check_inside(extent_of(instance), "polygon");
    }
    // Fractions of the image would pass for a speck in its corner.
    if (!instance.box.empty() && high.x < 1 + kRounding && high.y < 1 + kRounding &&
        (high.x != 1 || high.y != 1 || low.x != std::floor(low.x))) {
      fail(
          "{} {}: the box lies within the image's first pixel. Its coordinates must be in pixels, "
          "not fractions of the image",
          place, instance.origin);
    }
  }

  [[nodiscard]] bool is_outside(Position point, Position slack) const {
    return point.x < -slack.x || point.y < -slack.y || point.x > size_.x + slack.x ||
           point.y > size_.y + slack.y;
  }

  [[nodiscard]] Position clamp(Position point) const {
    return {std::clamp(point.x, 0.0F, size_.x), std::clamp(point.y, 0.0F, size_.y)};
  }

  /// Turns as `turn_upright` does, and rescales.
  [[nodiscard]] Position move(Position point) const {
    Position size = size_;
    if (orientation_ >= 5) {
      std::swap(point.x, point.y);
      std::swap(size.x, size.y);
    }
    const int flip = (orientation_ - 1) % 4;
    const double x = flip == 1 || flip == 2 ? size.x - point.x : point.x;
    const double y = flip >= 2 ? size.y - point.y : point.y;
    return {static_cast<float>(x * stored_.width / size.x),
            static_cast<float>(y * stored_.height / size.y)};
  }

  Position size_;
  int orientation_;
  cv::Size stored_;
};

}  // namespace

Annotations fit_labels(const SourceItem& item, const PreparedImage& image) {
  if (!item.annotations) {
    return {};
  }
  const FrameSize upright = {image.original_size.width, image.original_size.height};
  const bool declared = item.declared_size.width > 0 && item.declared_size.height > 0;
  const FrameSize frame = declared ? item.declared_size : upright;
  const bool turned = frame != upright;
  if (turned && (image.orientation < 5 || frame != FrameSize{upright.height, upright.width})) {
    fail(
        "the image is {}x{}, but its labels were made for a {}x{} image. Check whether it was "
        "resized or rotated after labelling",
        upright.width, upright.height, frame.width, frame.height);
  }
  Annotations labels = item.annotations(frame);
  Fitter(frame, turned ? image.orientation : 1, image.size).fit(labels);
  return labels;
}

}  // namespace dlcache
