#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::Resize> {
  using T = transforms::Resize;
  static constexpr const char* kName = "Resize";
  static constexpr const char* kDoc = R"(
Resizes to (height, width), or brings the short side to one number.

`max_size` limits the long side; with `size=None` it sets it. `interpolation` is "nearest",
"nearest-exact", "bilinear", "bicubic" or "lanczos", or torchvision's `InterpolationMode`.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("size", t.size, "int | Sequence[int] | None");
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("max_size", t.max_size);
    parameters.optional("antialias", t.antialias);
  }

  static void check(T& t) {
    if (t.size.size() > 2 || (t.size.empty() && !t.max_size)) {
      reject("size must be the short side, or height and width, or left out for max_size");
    }
    for (const std::int64_t side : t.size) {
      check_side(side, "size");
    }
    if (t.max_size) {
      check_side(*t.max_size, "max_size");
      if (t.size.size() == 2 || (t.size.size() == 1 && *t.max_size <= t.size[0])) {
        reject("max_size needs size to be a short side, and must be larger than it");
      }
    }
    check_filter(t.interpolation, t.antialias);
  }

  static auto bind(const T& t, BindContext& context) {
    context.move_pixels();
    return [t](BranchPlan& plan) { resize(t, plan); };
  }

 private:
  static void resize(const T& t, BranchPlan& plan) {
    if (t.size.size() == 2) {
      plan.resize(t.size[0], t.size[1], t.interpolation, t.antialias);
      return;
    }
    std::int64_t small = std::min(plan.height(), plan.width());
    std::int64_t large = std::max(plan.height(), plan.width());
    if (!t.size.empty()) {
      large = t.size[0] * large / small;
      small = t.size[0];
    }
    if (t.max_size && (t.size.empty() || large > *t.max_size)) {
      small = std::max<std::int64_t>(*t.max_size * small / large, 1);
      large = *t.max_size;
    }
    const bool upright = plan.width() <= plan.height();
    plan.resize(upright ? large : small, upright ? small : large, t.interpolation, t.antialias);
  }
};

template struct Registered<transforms::Resize>;

}  // namespace dlcache
