#include <algorithm>
#include <cmath>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomRotation> {
  using T = transforms::RandomRotation;
  static constexpr const char* kName = "RandomRotation";
  static constexpr const char* kDoc = R"(
Rotates the sample by a random angle.

It matches torchvision's `RandomRotation`, except that a multiple of 90 degrees with
`expand=True` produces exactly the size of the rotated image.

Args:
    degrees: The `(min, max)` range of the angle in degrees, within -3600 to 3600. One number
        `d` means `(-d, d)`. A positive angle rotates anticlockwise.
    interpolation: `"nearest"`, `"bilinear"` or `"bicubic"`, or the same `InterpolationMode`.
    expand: If True, the output is enlarged to contain the whole rotated image. If False, it has
        the size of the input.
    center: The `(x, y)` centre of rotation in pixels, or None for the centre of the image. It
        cannot be combined with `expand`.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. torchvision's dict form sets `mask_fill` too.
    mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
        mask is loaded and you set a `fill` other than 0, you must set this too.
)";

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
      reject("center cannot be used with expand=True");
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
