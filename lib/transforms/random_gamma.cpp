
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomGamma> {
  using T = transforms::RandomGamma;
  static constexpr const char* kName = "RandomGamma";
  static constexpr const char* kDoc = R"(
Applies a random gamma correction, with probability `p`.

Each value is taken as a fraction of white and raised to the power gamma. It matches
Albumentations' `RandomGamma`. It must come before `Normalize`.

Args:
    gamma_limit: The `(min, max)` range of gamma in percent, within 1 to 10000. For example,
        `(80, 120)` draws a gamma from 0.8 to 1.2.
    p: The probability of applying the transform, from 0 to 1.
)";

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
