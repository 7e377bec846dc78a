#include <algorithm>
#include <cmath>

#include "transforms/instance_checks.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::InstanceCutMix> {
  using T = transforms::InstanceCutMix;
  static constexpr const char* kName = "InstanceCutMix";
  static constexpr const char* kDoc = R"(
Pastes a rectangle from another random sample, at a place where it covers no box.

The instances inside the rectangle are pasted with it. Nothing is pasted if every attempt
overlaps a box, or if the rectangle contains no instance. Both samples must have the same size.
The loader must load a boxes field, and the dataset cannot be a view of clips.

It matches Ultralytics' `CutMix`. Other samples are drawn from the whole dataset, and go through
the transforms that come before this one.

Args:
    alpha: The rectangle's fraction of the image's area is drawn from `Beta(alpha, alpha)`. It
        is from 0.001 to 1e6.
    attempts: The number of rectangles to try, from 1 to 1000. The first that overlaps no box is
        used.
    min_visibility: An instance is pasted if at least this fraction of its box is inside the
        rectangle, from 0 to 1.
    min_polygon_visibility: The fraction to use instead of `min_visibility` when the sample that
        is pasted into has a polygon, from 0 to 1. None always uses `min_visibility`.
    fit_boxes: If True, a box that the rectangle cuts shrinks to fit what remains of its
        polygon. If False, it is only clipped to the rectangle.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("alpha", t.alpha);
    parameters.keyword_only();
    parameters.optional("attempts", t.attempts);
    parameters.optional("min_visibility", t.min_visibility);
    parameters.optional("min_polygon_visibility", t.min_polygon_visibility);
    parameters.optional("fit_boxes", t.fit_boxes);
  }

  static void check(T& t) {
    check_between(t.alpha, 1e-3, 1e6, "alpha");
    check_between(real(t.attempts), 1, 1000, "attempts");
    check_between(t.min_visibility, 0, 1, "min_visibility");
    check_between(t.min_polygon_visibility.value_or(0), 0, 1, "min_polygon_visibility");
  }

  static auto bind(const T& t, BindContext& context) {
    require_loaded_boxes(context);
    require_single_frames(context);
    context.mix(1, {});
    context.require_mixable_fields();
    return [t](BranchPlan& plan, Random random, const PartnerSampler& partner) {
      const Rect patch = draw_free_patch(t, plan, random);
      if (patch.empty()) {
        return;
      }
      BranchPlan other = partner(random.branch(0));
      plan.require_size_of(other);
      const Annotation* polygons = plan.labels.first(Kind::polygons);
      const double least = polygons != nullptr && polygons->shape[0] > 0
                               ? t.min_polygon_visibility.value_or(t.min_visibility)
                               : t.min_visibility;
      other.labels.keep_if([&](const InstanceFacts& facts) {
        const double inside = facts.box.intersection(patch).area();
        return inside > 0 && inside >= least * facts.box.area();
      });
      if (other.labels.instances() == 0) {
        return;
      }
      other.labels.clip(patch,
                        t.fit_boxes ? Labels::Boxes::from_polygons : Labels::Boxes::as_given);
      plan.labels.join(other.labels, patch.area() / plan.frame().area());
      plan.paste_pixels(std::move(other.images),
                        {std::llrint(patch.top), std::llrint(patch.bottom)},
                        {std::llrint(patch.left), std::llrint(patch.right)});
    };
  }

 private:
  /// Returns an empty rectangle if every attempt meets a box.
  static Rect draw_free_patch(const T& t, const BranchPlan& plan, Random& random) {
    const std::vector<Rect> boxes = plan.labels.boxes();
    for (std::int64_t attempt = 0; attempt < t.attempts; ++attempt) {
      const double reach = std::sqrt(draw_beta(t.alpha, random)) / 2;
      const Slice columns = draw_patch_side(plan.width(), reach, random);
      const Slice rows = draw_patch_side(plan.height(), reach, random);
      const Rect patch = {real(columns.start), real(rows.start), real(columns.stop),
                          real(rows.stop)};
      if (std::ranges::all_of(boxes,
                              [&](const Rect& box) { return box.intersection(patch).empty(); })) {
        return patch;
      }
    }
    return {};
  }
};

template struct Registered<transforms::InstanceCutMix>;

}  // namespace dlcache
