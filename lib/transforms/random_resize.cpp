#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomResize> {
  using T = transforms::RandomResize;
  static constexpr const char* kName = "RandomResize";
  static constexpr const char* kDoc = R"(
Resizes the sample so that its short side has a length drawn from a range.

The aspect ratio is kept. It matches torchvision's `RandomResize`.

Args:
    min_size: The minimum length of the short side in pixels, from 1 to 65535.
    max_size: The upper end of the range in pixels, from `min_size` to 65535. As in torchvision
        it is exclusive, so the longest result is `max_size - 1`, unless the two are equal.
    interpolation: `"nearest"`, `"nearest-exact"`, `"bilinear"`, `"bicubic"` or `"lanczos"`, or
        the same `InterpolationMode`.
    antialias: If True, shrinking an image averages over all of its pixels, which avoids
        aliasing. `"lanczos"` requires it.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("min_size", t.min_size);
    parameters.required("max_size", t.max_size);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("antialias", t.antialias);
  }

  static void check(T& t) {
    check_sides(t.min_size, t.max_size);
    check_filter(t.interpolation, t.antialias);
  }

  static auto bind(const T& t, BindContext& context) {
    context.move_pixels();
    return [t](BranchPlan& plan, Random random) {
      const std::int64_t side =
          draw_between(t.min_size, std::max(t.max_size - 1, t.min_size), random);
      const std::int64_t small = std::min(plan.height(), plan.width());
      plan.resize(side * plan.height() / small, side * plan.width() / small, t.interpolation,
                  t.antialias);
    };
  }
};

template struct Registered<transforms::RandomResize>;

}  // namespace dlcache
