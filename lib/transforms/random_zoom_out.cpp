
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomZoomOut> {
  using T = transforms::RandomZoomOut;
  static constexpr const char* kName = "RandomZoomOut";
  static constexpr const char* kDoc = R"(
Places the sample at a random position on a larger canvas, with probability `p`.

It matches torchvision's `RandomZoomOut`.

Args:
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. torchvision's dict form sets `mask_fill` too.
    side_range: The `(min, max)` range of the canvas's sides, as a multiple of the image's
        sides, within 1 to 1000.
    p: The probability of applying the transform, from 0 to 1.
    mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
        mask is loaded and you set a `fill` other than 0, you must set this too.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("fill", t.fill);
    parameters.optional("side_range", t.side_range);
    parameters.optional("p", t.p);
    parameters.keyword_only();
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_finite(t.fill, "fill");
    check_interval(t.side_range, 1, 1e3, "side_range");
    check_probability(t.p);
  }

  static auto bind(const T& t, BindContext& context) {
    return [t, fills = context.move_pixels(t.fill, t.mask_fill)](BranchPlan& plan, Random random) {
      if (random.uniform() >= t.p) {
        return;
      }
      const double factor = draw_from(t.side_range, random);
      const auto draw_margins = [&](std::int64_t side) {
        const std::int64_t room = static_cast<std::int64_t>(real(side) * factor) - side;
        const auto before = static_cast<std::int64_t>(real(room) * random.uniform());
        return std::pair(before, room - before);
      };
      const auto [left, right] = draw_margins(plan.width());
      const auto [top, bottom] = draw_margins(plan.height());
      plan.pad(left, top, right, bottom, transforms::PaddingMode::constant, fills);
    };
  }
};

template struct Registered<transforms::RandomZoomOut>;

}  // namespace dlcache
