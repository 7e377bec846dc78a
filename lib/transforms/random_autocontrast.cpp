
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomAutocontrast> {
  using T = transforms::RandomAutocontrast;
  static constexpr const char* kName = "RandomAutocontrast";
  static constexpr const char* kDoc = R"(
Stretches each channel to the full range from 0 to 255, with probability `p`.

It matches torchvision's `RandomAutocontrast`. It needs images that are stored as uint8, with
any number of channels, and must come before `Normalize`.

Args:
    p: The probability of applying the transform, from 0 to 1.
)";

  static void list(Parameters& parameters, T& t) { parameters.optional("p", t.p); }

  static void check(T& t) { check_probability(t.p); }

  static auto bind(const T& t, BindContext& context) {
    context.require_bytes();
    return [t](BranchPlan& plan, Random random) {
      if (random.uniform() < t.p) {
        plan.add(ops::AutoContrast());
      }
    };
  }
};

template struct Registered<transforms::RandomAutocontrast>;

}  // namespace dlcache
