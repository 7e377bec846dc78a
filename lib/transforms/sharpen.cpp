
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::Sharpen> {
  using T = transforms::Sharpen;
  static constexpr const char* kName = "Sharpen";
  static constexpr const char* kDoc = R"(
Blends images with a sharpened copy, with probability `p`.

The copy is made with a 3 x 3 edge filter. It matches Albumentations' `Sharpen`. It must come
before `Normalize`.

Args:
    alpha: The `(min, max)` range of the sharpened copy's weight, within 0 to 1.
    lightness: The `(min, max)` range of the sum of the filter's weights, within 0 to 16. With
        1, the copy is as bright as the image.
    p: The probability of applying the transform, from 0 to 1.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("alpha", t.alpha);
    parameters.optional("lightness", t.lightness);
    parameters.keyword_only();
    parameters.optional("p", t.p);
  }

  static void check(T& t) {
    check_interval(t.alpha, 0, 1, "alpha");
    check_interval(t.lightness, 0, 16, "lightness");
    check_probability(t.p);
  }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(false);
    return [t](BranchPlan& plan, Random random) {
      if (random.uniform() < t.p) {
        const double alpha = draw_from(t.alpha, random);
        const double centre = 1 - alpha + (alpha * (8 + draw_from(t.lightness, random)));
        plan.add(ops::Sharpen{static_cast<float>(centre), static_cast<float>(-alpha)});
      }
    };
  }
};

template struct Registered<transforms::Sharpen>;

}  // namespace dlcache
