#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomGrayscale> {
  using T = transforms::RandomGrayscale;
  static constexpr const char* kName = "RandomGrayscale";
  static constexpr const char* kDoc = R"(
Converts images to greyscale with probability `p`, keeping the number of channels.

It matches torchvision's `RandomGrayscale`. It needs images that are stored as uint8 with 1 or 3
channels, and must come before `Normalize`.

Args:
    p: The probability of applying the transform, from 0 to 1.
)";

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
