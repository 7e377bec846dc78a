
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomSolarize> {
  using T = transforms::RandomSolarize;
  static constexpr const char* kName = "RandomSolarize";
  static constexpr const char* kDoc = R"(
Inverts the values at or above a threshold, with probability `p`.

It matches torchvision's `RandomSolarize`. It needs images that are stored as uint8, with any
number of channels, and must come before `Normalize`.

Args:
    threshold: The lowest value that is inverted, from 0 to 256. After `ToDtype(scale=True)` it
        is from 0 to 1, like the images.
    p: The probability of applying the transform, from 0 to 1.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("threshold", t.threshold);
    parameters.optional("p", t.p);
  }

  static void check(T& t) {
    check_between(t.threshold, 0, 256, "threshold");
    check_probability(t.p);
  }

  static auto bind(const T& t, BindContext& context) {
    context.require_bytes();
    const double white = 255 * context.images()[0]->scale[0];
    if (white < 2 && t.threshold > 1) {
      reject("threshold is {}, but the images range from 0 to 1 at this point in the transforms",
             t.threshold);
    }
    if (white > 2 && t.threshold > 0 && t.threshold < 1) {
      reject("threshold is {}, but the images range from 0 to 255 at this point in the transforms",
             t.threshold);
    }
    return
        [p = t.p, threshold = (t.threshold * 255 / white) - 1e-6](BranchPlan& plan, Random random) {
          if (random.uniform() < p) {
            plan.add(ops::Solarize{threshold});
          }
        };
  }
};

template struct Registered<transforms::RandomSolarize>;

}  // namespace dlcache
