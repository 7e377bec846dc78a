#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::SanitizeBoundingBoxes> {
  using T = transforms::SanitizeBoundingBoxes;
  static constexpr const char* kName = "SanitizeBoundingBoxes";
  static constexpr const char* kDoc = R"(
Drops the instances whose boxes are too small, too thin or mostly cropped away.

A dropped instance is removed from every per-instance field. It matches torchvision's
`SanitizeBoundingBoxes`, and adds the last three parameters.

Args:
    min_size: The minimum width and height of a box, in pixels, from 0 to 1e9.
    min_area: The minimum area of a box, in square pixels, from 0 to 1e18.
    min_visibility: The minimum fraction of a box's area that must have survived cropping, from
        0 to 1. It is measured from when the sample was loaded, or from the last `Mosaic`.
    min_polygon_visibility: The fraction to use instead of `min_visibility` for an instance that
        has a polygon, from 0 to 1. None always uses `min_visibility`.
    max_aspect_ratio: The maximum of a box's long side divided by its short side, from 1 to 1e9,
        or None for no limit.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("min_size", t.min_size);
    parameters.optional("min_area", t.min_area);
    parameters.keyword_only();
    parameters.optional("min_visibility", t.min_visibility);
    parameters.optional("min_polygon_visibility", t.min_polygon_visibility);
    parameters.optional("max_aspect_ratio", t.max_aspect_ratio);
  }

  static void check(T& t) {
    check_between(t.min_size, 0, 1e9, "min_size");
    check_between(t.min_area, 0, 1e18, "min_area");
    check_between(t.min_visibility, 0, 1, "min_visibility");
    check_between(t.min_polygon_visibility.value_or(0), 0, 1, "min_polygon_visibility");
    check_between(t.max_aspect_ratio.value_or(1), 1, 1e9, "max_aspect_ratio");
  }

  static auto bind(const T& t, BindContext& context) {
    context.changes_labels |= context.has(Kind::boxes);
    return [t](BranchPlan& plan) {
      plan.labels.keep_if([&](const InstanceFacts& facts) {
        const auto [thin, thick] = std::minmax({facts.box.width(), facts.box.height()});
        const double least = facts.has_polygon ? t.min_polygon_visibility.value_or(t.min_visibility)
                                               : t.min_visibility;
        // Boxes are float32, so one that was never cut is only nearly whole.
        return thin >= t.min_size && facts.box.area() >= t.min_area &&
               facts.visibility + 1e-4 >= least &&
               (!t.max_aspect_ratio || thick <= thin * *t.max_aspect_ratio);
      });
    };
  }
};

template struct Registered<transforms::SanitizeBoundingBoxes>;

}  // namespace dlcache
