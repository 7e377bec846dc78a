#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::FixedSizeCrop> {
  using T = transforms::FixedSizeCrop;
  static constexpr const char* kName = "FixedSizeCrop";
  static constexpr const char* kDoc = R"(
Crops what is larger than `size`, and pads what is smaller at the right and below.

One random number places the crop along both axes, as in torchvision's detection reference.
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
