#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomGrayscale> {
  using T = transforms::RandomGrayscale;
  static constexpr const char* kName = "RandomGrayscale";
  static constexpr const char* kDoc =
      "Makes the image grey with probability `p`, keeping its channels.";

  static void list(Parameters& parameters, T& t) { parameters.optional("p", t.p); }

  static void check(T& t) { check_probability(t.p); }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(true);
    return [t](BranchPlan& plan, Random random) {
      if (random.uniform() < t.p) {
        plan.add(ops::AdjustSaturation{0});
      }
    };
  }
};

template struct Registered<transforms::RandomGrayscale>;

}  // namespace dlcache
