#include <algorithm>
#include <cmath>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomRotation> {
  using T = transforms::RandomRotation;
  static constexpr const char* kName = "RandomRotation";
  static constexpr const char* kDoc =
      "Turns anticlockwise. `expand` enlarges the output to hold the whole image.";

  static void list(Parameters& parameters, T& t) {
    parameters.required("degrees", t.degrees);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("expand", t.expand);
    parameters.optional("center", t.center);
    parameters.optional("fill", t.fill);
    parameters.keyword_only();
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_reach(t.degrees, 0, -3600, 3600, "degrees");
    check_warp_filter(t.interpolation);
    for (const double place : t.center.value_or(std::array{0.0, 0.0})) {
      check_between(place, -1e6, 1e6, "center");
    }
    if (t.expand && t.center) {
      reject("center has no meaning with expand");
    }
    check_finite(t.fill, "fill");
  }

  static auto bind(const T& t, BindContext& context) {
    return [t, fills = context.move_pixels(t.fill, t.mask_fill),
            filter = check_warp_filter(t.interpolation)](BranchPlan& plan, Random random) {
      const Rect frame = plan.frame();
      const double angle = draw_from(t.degrees, random);
      const auto centre = t.center.value_or(std::array{frame.right / 2, frame.bottom / 2});
      const Matrix turn = Matrix::shift(centre[0], centre[1]) * Matrix::rotation(-angle) *
                          Matrix::shift(-centre[0], -centre[1]);
      Rect size = frame;
      if (t.expand) {
        auto corners = frame.corners();
        std::ranges::transform(corners, corners.begin(), turn);
        size = extent_of(corners);
        if (std::fmod(angle, 90) != 0) {
          size = {std::floor(size.left + 1e-4), std::floor(size.top + 1e-4),
                  std::ceil(size.right - 1e-4), std::ceil(size.bottom - 1e-4)};
        }
      }
      plan.warp(
          Matrix::shift((size.width() - frame.right) / 2, (size.height() - frame.bottom) / 2) *
              turn,
          std::llrint(size.height()), std::llrint(size.width()), filter, fills);
    };
  }
};

template struct Registered<transforms::RandomRotation>;

}  // namespace dlcache
