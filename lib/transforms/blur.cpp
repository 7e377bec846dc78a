
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::Blur> {
  using T = transforms::Blur;
  static constexpr const char* kName = "Blur";
  static constexpr const char* kDoc = R"(
Blurs images with a box filter of random size, with probability `p`.

It matches Albumentations' `Blur`.

Args:
    blur_limit: The `(min, max)` range of the filter's side in pixels. Both are odd numbers from
        3 to 255, and only odd sides are drawn. One number `n` means `(3, n)`.
    p: The probability of applying the transform, from 0 to 1.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("blur_limit", t.blur_limit);
    parameters.optional("p", t.p);
  }

  static void check(T& t) {
    if (t.blur_limit.size() == 1) {
      t.blur_limit.insert(t.blur_limit.begin(), 3);
    }
    if (t.blur_limit.size() != 2 || t.blur_limit[0] > t.blur_limit[1] || t.blur_limit[0] < 3 ||
        t.blur_limit[1] > 255 || t.blur_limit[0] % 2 == 0 || t.blur_limit[1] % 2 == 0) {
      reject(
          "blur_limit must be an odd number from 3 to 255, or a (min, max) pair of such numbers");
    }
    check_probability(t.p);
  }

  static auto bind(const T& t, BindContext& context) {
    context.images();
    return [t](BranchPlan& plan, Random random) {
      if (random.uniform() < t.p) {
        const std::int64_t side =
            (2 * draw_between(t.blur_limit[0] / 2, t.blur_limit[1] / 2, random)) + 1;
        const std::vector weights(static_cast<std::size_t>(side), 1 / static_cast<float>(side));
        plan.add(ops::SeparableBlur{weights, weights});
      }
    };
  }
};

template struct Registered<transforms::Blur>;

}  // namespace dlcache
