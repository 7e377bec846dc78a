#include <algorithm>

#include "base/arrays.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::PadIfNeeded> {
  using T = transforms::PadIfNeeded;
  static constexpr const char* kName = "PadIfNeeded";
  static constexpr const char* kDoc = R"(
Pads the sample up to a minimum size, and then up to a multiple of a number.

It never crops. It corresponds to Albumentations' `PadIfNeeded`.

Args:
    size: The minimum `(height, width)` in pixels, or one number for both. Each is from 1 to
        65535.
    multiple: The height and the width are rounded up to a multiple of this number of pixels,
        from 1 to 65535.
    centered: If True, the padding is divided between opposite sides. If False, it is added at
        the right and the bottom.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. torchvision's dict form sets `mask_fill` too.
    padding_mode: `"constant"` pads with `fill`, and `"edge"` repeats the last pixel.
        `"reflect"` mirrors the image without repeating the last pixel, and `"symmetric"`
        mirrors it including that pixel.
    mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
        mask is loaded and you set a `fill` other than 0, you must set this too.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("size", t.size);
    parameters.keyword_only();
    parameters.optional("multiple", t.multiple);
    parameters.optional("centered", t.centered);
    parameters.optional("fill", t.fill);
    parameters.optional("padding_mode", t.padding_mode);
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_size(t.size);
    check_side(t.multiple, "multiple");
    check_finite(t.fill, "fill");
  }

  static auto bind(const T& t, BindContext& context) {
    const bool uses_fill = t.padding_mode == transforms::PaddingMode::constant;
    return [t, fills = context.move_pixels(t.fill, t.mask_fill, uses_fill)](BranchPlan& plan) {
      plan.pad_to(round_up(std::max(plan.height(), t.size[0]), t.multiple),
                  round_up(std::max(plan.width(), t.size[1]), t.multiple), t.centered,
                  t.padding_mode, fills);
    };
  }
};

template struct Registered<transforms::PadIfNeeded>;

}  // namespace dlcache
