#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomApply> {
  using T = transforms::RandomApply;
  static constexpr const char* kName = "RandomApply";
  static constexpr const char* kDoc = R"(
Applies a list of transforms with probability `p`, and otherwise skips them all.

It matches torchvision's `RandomApply`.

Args:
    transforms: The transforms to apply, in order.
    p: The probability of applying them, from 0 to 1.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.nested(t.transforms);
    parameters.optional("p", t.p);
  }

  static void check(T& t) {
    std::ranges::for_each(t.transforms, check_transform);
    check_probability(t.p);
  }

  static auto bind(const T& t, BindContext& context) {
    return [p = t.p, step = context.bind_conditionally(t.transforms)](
               BranchPlan& plan, Random random, const PartnerSampler& partner) {
      if (random.uniform() < p) {
        step(plan, random, partner);
      }
    };
  }
};

template struct Registered<transforms::RandomApply>;

}  // namespace dlcache
