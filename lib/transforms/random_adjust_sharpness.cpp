
#include "transforms/augment_ops.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomAdjustSharpness> {
  using T = transforms::RandomAdjustSharpness;
  static constexpr const char* kName = "RandomAdjustSharpness";
  static constexpr const char* kDoc = R"(
Sharpens or blurs images by a fixed factor, with probability `p`.

It matches torchvision's `RandomAdjustSharpness`. It must come before `Normalize`.

Args:
    sharpness_factor: A number from 0 to 16. A factor of 0 blurs the image, 1 leaves it
        unchanged, and 2 sharpens it.
    p: The probability of applying the transform, from 0 to 1.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("sharpness_factor", t.sharpness_factor);
    parameters.optional("p", t.p);
  }

  static void check(T& t) {
    check_between(t.sharpness_factor, 0, 16, "sharpness_factor");
    check_probability(t.p);
  }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(false);
    return [t](BranchPlan& plan, Random random) {
      if (random.uniform() < t.p) {
        plan.add(sharpness_op(t.sharpness_factor));
      }
    };
  }
};

template struct Registered<transforms::RandomAdjustSharpness>;

}  // namespace dlcache
