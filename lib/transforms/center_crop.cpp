#include <cmath>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::CenterCrop> {
  using T = transforms::CenterCrop;
  static constexpr const char* kName = "CenterCrop";
  static constexpr const char* kDoc = R"(
Crops the centre of the sample.

An image that is smaller than the crop is padded with zeros. It matches torchvision's
`CenterCrop`.

Args:
    size: The `(height, width)` of the crop in pixels, or one number for a square. Each is from
        1 to 65535.
    mask_fill: The value that masks are padded with.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("size", t.size);
    parameters.keyword_only();
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) { check_size(t.size); }

  static auto bind(const T& t, BindContext& context) {
    return [t, fills = context.move_pixels(std::array{0.0}, t.mask_fill)](BranchPlan& plan) {
      plan.pad_to(t.size[0], t.size[1], true, transforms::PaddingMode::constant, fills);
      // An odd margin is halved to the nearest even number, as in torchvision.
      const auto half = [](std::int64_t margin) {
        return std::llrint(static_cast<double>(margin) / 2);
      };
      plan.crop(half(plan.height() - t.size[0]), half(plan.width() - t.size[1]), t.size[0],
                t.size[1]);
    };
  }
};

template struct Registered<transforms::CenterCrop>;

}  // namespace dlcache
