#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::FixedSizeCrop> {
  using T = transforms::FixedSizeCrop;
  static constexpr const char* kName = "FixedSizeCrop";
  static constexpr const char* kDoc = R"(
Crops or pads the sample to a fixed size.

A side that is too long is cropped, and a side that is too short is padded at the right or the
bottom. One random number positions the crop along both axes. It matches `FixedSizeCrop` in
torchvision's detection reference.

Args:
    size: The `(height, width)` of the output in pixels, or one number for a square. Each is
        from 1 to 65535.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. torchvision's dict form sets `mask_fill` too.
    mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
        mask is loaded and you set a `fill` other than 0, you must set this too.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("size", t.size);
    parameters.optional("fill", t.fill);
    parameters.keyword_only();
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_size(t.size);
    check_finite(t.fill, "fill");
  }

  static auto bind(const T& t, BindContext& context) {
    return [t, fills = context.move_pixels(t.fill, t.mask_fill)](BranchPlan& plan, Random random) {
      const double along = random.uniform();
      const std::int64_t height = std::min(plan.height(), t.size[0]);
      const std::int64_t width = std::min(plan.width(), t.size[1]);
      plan.crop(static_cast<std::int64_t>(along * real(plan.height() - height)),
                static_cast<std::int64_t>(along * real(plan.width() - width)), height, width);
      plan.pad_to(t.size[0], t.size[1], false, transforms::PaddingMode::constant, fills);
    };
  }
};

template struct Registered<transforms::FixedSizeCrop>;

}  // namespace dlcache
