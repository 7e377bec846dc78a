
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomPosterize> {
  using T = transforms::RandomPosterize;
  static constexpr const char* kName = "RandomPosterize";
  static constexpr const char* kDoc =
      "Keeps the highest `bits` bits of each value, with probability `p`.";

  static void list(Parameters& parameters, T& t) {
    parameters.required("bits", t.bits);
    parameters.optional("p", t.p);
  }

  static void check(T& t) {
    check_range(t.bits, 0, 8, "bits");
    check_probability(t.p);
  }

  static auto bind(const T& t, BindContext& context) {
    context.require_bytes();
    return [t](BranchPlan& plan, Random random) {
      if (random.uniform() < t.p) {
        plan.add(ops::Posterize{static_cast<unsigned>(8 - t.bits)});
      }
    };
  }
};

template struct Registered<transforms::RandomPosterize>;

}  // namespace dlcache
