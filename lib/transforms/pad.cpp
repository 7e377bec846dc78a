#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::Pad> {
  using T = transforms::Pad;
  static constexpr const char* kName = "Pad";
  static constexpr const char* kDoc = R"(
Pads the sides of the sample.

It matches torchvision's `Pad`.

Args:
    padding: The padding in pixels, from 0 to 65535. It is one number for all sides, a
        `(left and right, top and bottom)` pair, or `(left, top, right, bottom)`.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. torchvision's dict form sets `mask_fill` too.
    padding_mode: `"constant"` pads with `fill`, and `"edge"` repeats the last pixel.
        `"reflect"` mirrors the image without repeating the last pixel, and `"symmetric"`
        mirrors it including that pixel.
    mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
        mask is loaded and you set a `fill` other than 0, you must set this too.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("padding", t.padding);
    parameters.optional("fill", t.fill);
    parameters.optional("padding_mode", t.padding_mode);
    parameters.keyword_only();
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_padding(t.padding);
    check_finite(t.fill, "fill");
  }

  static auto bind(const T& t, BindContext& context) {
    const bool uses_fill = t.padding_mode == transforms::PaddingMode::constant;
    return [t, fills = context.move_pixels(t.fill, t.mask_fill, uses_fill)](BranchPlan& plan) {
      plan.pad(t.padding[0], t.padding[1], t.padding[2], t.padding[3], t.padding_mode, fills);
    };
  }
};

template struct Registered<transforms::Pad>;

}  // namespace dlcache
