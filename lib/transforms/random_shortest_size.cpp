#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomShortestSize> {
  using T = transforms::RandomShortestSize;
  static constexpr const char* kName = "RandomShortestSize";
  static constexpr const char* kDoc = R"(
Resizes the sample so that its short side has a length chosen at random from a list.

The aspect ratio is kept. It matches torchvision's `RandomShortestSize`.

Args:
    min_size: The lengths to choose from, in pixels, each from 1 to 65535.
    max_size: The maximum length of the long side in pixels, up to 65535, or None for no limit.
        The short side shrinks below the chosen length if necessary.
    interpolation: `"nearest"`, `"nearest-exact"`, `"bilinear"`, `"bicubic"` or `"lanczos"`, or
        the same `InterpolationMode`.
    antialias: If True, shrinking an image averages over all of its pixels, which avoids
        aliasing. `"lanczos"` requires it.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("min_size", t.min_size);
    parameters.optional("max_size", t.max_size);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("antialias", t.antialias);
  }

  static void check(T& t) {
    if (t.min_size.empty()) {
      reject("min_size must contain at least one length");
    }
    for (const std::int64_t side : t.min_size) {
      check_side(side, "min_size");
    }
    check_side(t.max_size.value_or(1), "max_size");
    check_filter(t.interpolation, t.antialias);
  }

  static auto bind(const T& t, BindContext& context) {
    context.move_pixels();
    return [t](BranchPlan& plan, Random random) {
      const auto [small, large] = std::minmax({plan.height(), plan.width()});
      const double factor = real(draw_one_of(t.min_size, random)) / real(small);
      plan.rescale(t.max_size ? std::min(factor, real(*t.max_size) / real(large)) : factor,
                   t.interpolation, t.antialias);
    };
  }
};

template struct Registered<transforms::RandomShortestSize>;

}  // namespace dlcache
