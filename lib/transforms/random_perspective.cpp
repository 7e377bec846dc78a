#include <algorithm>
#include <cmath>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomPerspective> {
  using T = transforms::RandomPerspective;
  static constexpr const char* kName = "RandomPerspective";
  static constexpr const char* kDoc = R"(
Applies a random perspective distortion, with probability `p`.

Each corner of the image moves inwards by a random amount. It matches torchvision's
`RandomPerspective`.

Args:
    distortion_scale: The maximum distance that a corner moves, as a fraction of half the
        image's width and height, from 0 to 1.
    p: The probability of applying the transform, from 0 to 1.
    interpolation: `"nearest"`, `"bilinear"` or `"bicubic"`, or the same `InterpolationMode`.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. torchvision's dict form sets `mask_fill` too.
    mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
        mask is loaded and you set a `fill` other than 0, you must set this too.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("distortion_scale", t.distortion_scale);
    parameters.optional("p", t.p);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("fill", t.fill);
    parameters.keyword_only();
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_between(t.distortion_scale, 0, 1, "distortion_scale");
    check_probability(t.p);
    check_warp_filter(t.interpolation);
    check_finite(t.fill, "fill");
  }

  static auto bind(const T& t, BindContext& context) {
    return [t, fills = context.move_pixels(t.fill, t.mask_fill),
            filter = check_warp_filter(t.interpolation)](BranchPlan& plan, Random random) {
      if (random.uniform() >= t.p) {
        return;
      }
      const Rect frame = plan.frame();
      const auto inwards = [&](double from, double side) {
        const auto most = static_cast<std::int64_t>(t.distortion_scale * std::floor(side / 2));
        const auto step = static_cast<double>(random.below(most + 1));
        return from == 0 ? step : from - step;
      };
      auto corners = Rect{0, 0, frame.right - 1, frame.bottom - 1}.corners();
      for (Point& corner : corners) {
        corner = {inwards(corner.x, frame.right), inwards(corner.y, frame.bottom)};
      }
      const Matrix forward = Matrix::from_unit_square(corners) *
                             Matrix::scale(1 / (frame.right - 1), 1 / (frame.bottom - 1));
      // Corners that have crossed over give no image.
      if (std::ranges::all_of(frame.corners(), [&](Point p) {
            return std::isnormal(forward.magnification(p)) && forward.magnification(p) > 1e-9;
          })) {
        plan.warp(forward, plan.height(), plan.width(), filter, fills);
      }
    };
  }
};

template struct Registered<transforms::RandomPerspective>;

}  // namespace dlcache
