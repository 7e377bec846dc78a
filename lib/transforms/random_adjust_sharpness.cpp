
#include "transforms/augment_ops.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomAdjustSharpness> {
  using T = transforms::RandomAdjustSharpness;
  static constexpr const char* kName = "RandomAdjustSharpness";
  static constexpr const char* kDoc =
      "Blurs for a factor below 1 and sharpens for one above, with probability `p`.";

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
