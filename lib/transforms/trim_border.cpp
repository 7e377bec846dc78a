
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::TrimBorder> {
  using T = transforms::TrimBorder;
  static constexpr const char* kName = "TrimBorder";
  static constexpr const char* kDoc = R"(
Removes a border of equal width from all four sides of the sample.

It matches timm's `TrimBorder`.

Args:
    border_size: The width of the border in pixels, from 0 to 65535. At least one pixel of the
        image must remain.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("border_size", t.border_size);
  }

  static void check(T& t) { check_range(t.border_size, 0, kMaxSide, "border_size"); }

  static auto bind(const T& t, BindContext& context) {
    context.move_pixels();
    return [border = t.border_size](BranchPlan& plan) {
      plan.crop(border, border, plan.height() - (2 * border), plan.width() - (2 * border));
    };
  }
};

template struct Registered<transforms::TrimBorder>;

}  // namespace dlcache
