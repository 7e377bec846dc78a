
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomAutocontrast> {
  using T = transforms::RandomAutocontrast;
  static constexpr const char* kName = "RandomAutocontrast";
  static constexpr const char* kDoc =
      "Stretches each channel to the whole range, with probability `p`.";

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
