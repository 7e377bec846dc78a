#include <algorithm>
#include <cmath>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::LetterBox> {
  using T = transforms::LetterBox;
  static constexpr const char* kName = "LetterBox";
  static constexpr const char* kDoc = R"(
Resizes the sample to fit inside a size, keeping the aspect ratio, and pads the rest.

This is the letterbox resize that YOLO models use.

Args:
    size: The `(height, width)` of the output in pixels, or one number for a square. Each is
        from 1 to 65535.
    scale_up: If False, an image that already fits is padded but not enlarged.
    centered: If True, the image is centred. If False, it is placed at the top left.
    interpolation: `"nearest"`, `"nearest-exact"`, `"bilinear"`, `"bicubic"` or `"lanczos"`, or
        the same `InterpolationMode`.
    antialias: If True, shrinking an image averages over all of its pixels, which avoids
        aliasing. `"lanczos"` requires it.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. None is a grey of 114 out of 255, scaled to the image's dtype.
    mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
        mask is loaded and you set a `fill` other than 0, you must set this too.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("size", t.size);
    parameters.keyword_only();
    parameters.optional("scale_up", t.scale_up);
    parameters.optional("centered", t.centered);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("antialias", t.antialias);
    parameters.optional("fill", t.fill);
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_size(t.size);
    check_filter(t.interpolation, t.antialias);
    if (!t.fill.empty()) {
      check_finite(t.fill, "fill");
    }
  }

  static auto bind(const T& t, BindContext& context) {
    return [t, fills = context.move_pixels(t.fill, t.mask_fill)](BranchPlan& plan) {
      const Rect frame = plan.frame();
      double ratio = std::min(static_cast<double>(t.size[0]) / frame.bottom,
                              static_cast<double>(t.size[1]) / frame.right);
      ratio = t.scale_up ? ratio : std::min(ratio, 1.0);
      const auto scaled = [&](double side) { return std::llrint(std::max(side * ratio, 1.0)); };
      plan.resize(scaled(frame.bottom), scaled(frame.right), t.interpolation, t.antialias);
      plan.pad_to(t.size[0], t.size[1], t.centered, transforms::PaddingMode::constant, fills);
    };
  }
};

template struct Registered<transforms::LetterBox>;

}  // namespace dlcache
