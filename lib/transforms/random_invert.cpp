
#include "base/pixel_types.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomInvert> {
  using T = transforms::RandomInvert;
  static constexpr const char* kName = "RandomInvert";
  static constexpr const char* kDoc = R"(
Inverts the colours of an image, with probability `p`.

Each value is subtracted from the maximum of an integer dtype, or from 1 for float images. It
matches torchvision's `RandomInvert`. It must come before `Normalize`.

Args:
    p: The probability of applying the transform, from 0 to 1.
)";

  static void list(Parameters& parameters, T& t) { parameters.optional("p", t.p); }

  static void check(T& t) { check_probability(t.p); }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(false);
    return [t](BranchPlan& plan, Random random) {
      if (random.uniform() < t.p) {
        for (ImagePlan& image : plan.images) {
          if (image.is_image()) {
            const auto white = static_cast<float>(full_scale(image.dtype()));
            plan.add(image, ops::ScaleLevels{-1, white});
          }
        }
      }
    };
  }
};

template struct Registered<transforms::RandomInvert>;

}  // namespace dlcache
