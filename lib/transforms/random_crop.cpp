#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomCrop> {
  using T = transforms::RandomCrop;
  static constexpr const char* kName = "RandomCrop";
  static constexpr const char* kDoc = R"(
Crops the sample at a random position, after padding it if requested.

Every position is equally likely. It matches torchvision's `RandomCrop`.

Args:
    size: The `(height, width)` of the crop in pixels, or one number for a square. Each is from
        1 to 65535.
    padding: The padding in pixels, from 0 to 65535. It is one number for all sides, a
        `(left and right, top and bottom)` pair, or `(left, top, right, bottom)`. None adds no
        padding.
    pad_if_needed: If True, an image that is still smaller than the crop is padded further. If
        False, such an image raises an error.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. torchvision's dict form sets `mask_fill` too.
    padding_mode: `"constant"` pads with `fill`, and `"edge"` repeats the last pixel.
        `"reflect"` mirrors the image without repeating the last pixel, and `"symmetric"`
        mirrors it including that pixel.
    mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
        mask is loaded and you set a `fill` other than 0, you must set this too.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("size", t.size);
    parameters.optional("padding", t.padding);
    parameters.optional("pad_if_needed", t.pad_if_needed);
    parameters.optional("fill", t.fill);
    parameters.optional("padding_mode", t.padding_mode);
    parameters.keyword_only();
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_size(t.size);
    check_padding(t.padding);
    check_finite(t.fill, "fill");
  }

  static auto bind(const T& t, BindContext& context) {
    const bool uses_fill = t.padding_mode == transforms::PaddingMode::constant &&
                           (t.pad_if_needed || std::ranges::max(t.padding) > 0);
    return [t, fills = context.move_pixels(t.fill, t.mask_fill, uses_fill)](
               BranchPlan& plan, Random random) { crop(t, fills, plan, random); };
  }

 private:
  static void crop(const T& t, const Fills& fills, BranchPlan& plan, Random& random) {
    const std::int64_t height = plan.height() + t.padding[1] + t.padding[3];
    const std::int64_t width = plan.width() + t.padding[0] + t.padding[2];
    // What is lacking is added on both sides, so that the image can land anywhere in the crop.
    const std::int64_t rows = std::max<std::int64_t>(t.size[0] - height, 0);
    const std::int64_t columns = std::max<std::int64_t>(t.size[1] - width, 0);
    if (rows + columns > 0 && !t.pad_if_needed) {
      fail(
          "RandomCrop needs a height and width of at least ({}, {}), but the image has ({}, {}). "
          "Pass pad_if_needed=True, or resize the image first",
          t.size[0], t.size[1], height, width);
    }
    plan.pad(t.padding[0] + columns, t.padding[1] + rows, t.padding[2] + columns,
             t.padding[3] + rows, t.padding_mode, fills);
    const std::int64_t top = random.below(plan.height() - t.size[0] + 1);
    const std::int64_t left = random.below(plan.width() - t.size[1] + 1);
    plan.crop(top, left, t.size[0], t.size[1]);
  }
};

template struct Registered<transforms::RandomCrop>;

}  // namespace dlcache
