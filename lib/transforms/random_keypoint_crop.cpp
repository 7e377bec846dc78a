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
A crop that is likely to hold a visible keypoint. A smaller image is padded.

`sampling` is "uniform"; "keypoints"; "density", which favours points with close neighbours; or
"hybrid", which is "uniform" or "density" at even odds. The chosen point moves right and down by
up to `max_shift` of the crop, which then lies as far along its range as the point in the image.
`visible_only=False` also aims at hidden points and at those of every field, as DeepLabCut does.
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
      reject("it needs keypoints, and none of the loaded fields has any");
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
