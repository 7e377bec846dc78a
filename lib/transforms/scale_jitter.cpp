#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::ScaleJitter> {
  using T = transforms::ScaleJitter;
  static constexpr const char* kName = "ScaleJitter";
  static constexpr const char* kDoc = R"(
Resizes the sample by a random factor, as in large-scale jitter.

The factor is the one that would fit the image inside `target_size`, multiplied by a number
drawn from `scale_range`. The aspect ratio is kept. It matches torchvision's `ScaleJitter`.

Args:
    target_size: A `(width, height)` pair in pixels, or one number for a square. The width comes
        first, because that is how torchvision reads it. Each is from 1 to 65535.
    scale_range: The `(min, max)` range of the random multiplier, within 0.001 to 1000.
    interpolation: `"nearest"`, `"nearest-exact"`, `"bilinear"`, `"bicubic"` or `"lanczos"`, or
        the same `InterpolationMode`.
    antialias: If True, shrinking an image averages over all of its pixels, which avoids
        aliasing. `"lanczos"` requires it.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("target_size", t.target_size);
    parameters.optional("scale_range", t.scale_range);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("antialias", t.antialias);
  }

  static void check(T& t) {
    check_size(t.target_size);
    check_interval(t.scale_range, 1e-3, 1e3, "scale_range");
    check_filter(t.interpolation, t.antialias);
  }

  static auto bind(const T& t, BindContext& context) {
    context.move_pixels();
    return [t](BranchPlan& plan, Random random) {
      const double fit = std::min(real(t.target_size[1]) / real(plan.height()),
                                  real(t.target_size[0]) / real(plan.width()));
      plan.rescale(fit * draw_from(t.scale_range, random), t.interpolation, t.antialias);
    };
  }
};

template struct Registered<transforms::ScaleJitter>;

}  // namespace dlcache
