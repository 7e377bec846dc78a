
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomPosterize> {
  using T = transforms::RandomPosterize;
  static constexpr const char* kName = "RandomPosterize";
  static constexpr const char* kDoc = R"(
Reduces the number of bits in each channel, with probability `p`.

It matches torchvision's `RandomPosterize`. It needs images that are stored as uint8, with any
number of channels, and must come before `Normalize`.

Args:
    bits: The number of high bits to keep, from 0 to 8.
    p: The probability of applying the transform, from 0 to 1.
)";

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
