#include <algorithm>
#include <cmath>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct Names<transforms::CropSampling> {
  static constexpr std::array kAll = {"uniform", "keypoints", "density", "hybrid"};
};

template <>
struct TransformTraits<transforms::RandomKeypointCrop> {
  using T = transforms::RandomKeypointCrop;
  static constexpr const char* kName = "RandomKeypointCrop";
  static constexpr const char* kDoc = R"(
Crops a region that is likely to contain a keypoint.

The transform chooses a keypoint, and positions the crop in proportion to it. For example, a
point one third of the way across the image puts the crop one third of the way from its leftmost
position to its rightmost. A sample without a suitable keypoint is cropped at random, and an
image that is smaller than the crop is padded. The loader must load a keypoints field.

It follows DeepLabCut's `KeypointAwareCrop`.

Args:
    size: The `(height, width)` of the crop in pixels, or one number for a square. Each is from
        1 to 65535.
    max_shift: The maximum random shift of the chosen point, to the right and down, as a
        fraction of the crop's size, from 0 to 0.4.
    sampling: How the point is chosen. `"uniform"` ignores the keypoints, `"keypoints"` chooses
        any keypoint with equal probability, and `"density"` favours keypoints with close
        neighbours. `"hybrid"` uses `"uniform"` or `"density"` with equal probability.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. torchvision's dict form sets `mask_fill` too.
    mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
        mask is loaded and you set a `fill` other than 0, you must set this too.
    visible_only: If True, only the visible points of the first keypoints field can be chosen.
        If False, hidden points and the points of all keypoints fields can be too, as in
        DeepLabCut.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("size", t.size);
    parameters.optional("max_shift", t.max_shift);
    parameters.optional("sampling", t.sampling);
    parameters.keyword_only();
    parameters.optional("fill", t.fill);
    parameters.optional("mask_fill", t.mask_fill);
    parameters.optional("visible_only", t.visible_only);
  }

  static void check(T& t) {
    check_size(t.size);
    check_between(t.max_shift, 0, 0.4, "max_shift");
    check_finite(t.fill, "fill");
  }

  static auto bind(const T& t, BindContext& context) {
    if (!context.has(Kind::keypoints)) {
      reject("this transform needs keypoints, but no keypoints field is loaded");
    }
    return [t, fills = context.move_pixels(t.fill, t.mask_fill)](BranchPlan& plan, Random random) {
      plan.pad_to(t.size[0], t.size[1], true, transforms::PaddingMode::constant, fills);
      const Rect frame = plan.frame();
      // The crop goes as far along its range as the point is along the image.
      const Point along = plan.choose_once([&] {
        Point share = {random.uniform(), random.uniform()};
        if (const auto point = choose_point(t, plan, random)) {
          share.x = (point->x + (random.uniform(0, t.max_shift) * real(t.size[1]))) / frame.right;
          share.y = (point->y + (random.uniform(0, t.max_shift) * real(t.size[0]))) / frame.bottom;
        }
        return share;
      });
      const auto origin = [](double share, std::int64_t room) {
        return std::min(static_cast<std::int64_t>(std::clamp(share, 0.0, 1.0) * real(room + 1)),
                        room);
      };
      plan.crop(origin(along.y, plan.height() - t.size[0]),
                origin(along.x, plan.width() - t.size[1]), t.size[0], t.size[1]);
    };
  }

 private:
  static std::optional<Point> choose_point(const T& t, const BranchPlan& plan, Random& random) {
    using enum transforms::CropSampling;
    const Rect frame = plan.frame();
    std::vector<Point> points;
    for (const Annotation& annotation : plan.labels.all()) {
      if (t.visible_only ? &annotation != plan.labels.first(Kind::keypoints)
                         : annotation.field->kind != Kind::keypoints) {
        continue;
      }
      for (const Keypoint& point : annotation.as<Keypoint>()) {
        if (t.visible_only ? point.visibility > 0 && frame.contains({point.x, point.y})
                           : std::isfinite(point.x) && std::isfinite(point.y)) {
          points.push_back({point.x, point.y});
        }
      }
    }
    if (points.empty() || t.sampling == uniform ||
        (t.sampling == hybrid && random.uniform() < 0.5)) {
      return std::nullopt;
    }
    // Drawing pairs until one is close weighs each point by its neighbours, itself included.
    const double reach = 0.1 * std::min(frame.right, frame.bottom);
    while (true) {
      const Point one = points[static_cast<std::size_t>(random.below(std::ssize(points)))];
      const Point two = points[static_cast<std::size_t>(random.below(std::ssize(points)))];
      if (t.sampling == keypoints ||
          ((one.x - two.x) * (one.x - two.x)) + ((one.y - two.y) * (one.y - two.y)) <=
              reach * reach) {
        return one;
      }
    }
  }
};

template struct Registered<transforms::RandomKeypointCrop>;

}  // namespace dlcache
