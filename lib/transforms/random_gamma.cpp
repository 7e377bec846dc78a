
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomGamma> {
  using T = transforms::RandomGamma;
  static constexpr const char* kName = "RandomGamma";
  static constexpr const char* kDoc =
      "Raises each value, as a share of white, to a power from `gamma_limit`, which is in percent.";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("gamma_limit", t.gamma_limit);
    parameters.optional("p", t.p);
  }

  static void check(T& t) {
    check_interval(t.gamma_limit, 1, 1e4, "gamma_limit");
    check_probability(t.p);
  }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(false);
    return [t](BranchPlan& plan, Random random) {
      if (random.uniform() < t.p) {
        plan.add(ops::AdjustGamma{draw_from(t.gamma_limit, random) / 100});
      }
    };
  }
};

template struct Registered<transforms::RandomGamma>;

}  // namespace dlcache
