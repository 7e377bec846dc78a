
#include "base/pixel_types.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomBrightnessContrast> {
  using T = transforms::RandomBrightnessContrast;
  static constexpr const char* kName = "RandomBrightnessContrast";
  static constexpr const char* kDoc = R"(
Changes the brightness and the contrast by random amounts, with probability `p`.

Each value becomes `value * (1 + contrast) + brightness * white`, where `white` is the maximum
of an integer dtype, or 1 for float images. It matches Albumentations'
`RandomBrightnessContrast`. It must come before `Normalize`.

Args:
    brightness_limit: The `(min, max)` range of `brightness`, within -1 to 1. One number `b`
        means `(-b, b)`.
    contrast_limit: The range of `contrast`, in the same form.
    p: The probability of applying the transform, from 0 to 1.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("brightness_limit", t.brightness_limit);
    parameters.optional("contrast_limit", t.contrast_limit);
    parameters.keyword_only();
    parameters.optional("p", t.p);
  }

  static void check(T& t) {
    check_reach(t.brightness_limit, 0, -1, 1, "brightness_limit");
    check_reach(t.contrast_limit, 0, -1, 1, "contrast_limit");
    check_probability(t.p);
  }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(false);
    return [t](BranchPlan& plan, Random random) {
      if (random.uniform() < t.p) {
        const auto gain = static_cast<float>(1 + draw_from(t.contrast_limit, random));
        const auto offset = static_cast<float>(draw_from(t.brightness_limit, random));
        for (ImagePlan& image : plan.images) {
          if (image.is_image()) {
            const auto white = static_cast<float>(full_scale(image.dtype()));
            plan.add(image, ops::ScaleLevels{gain, offset * white});
          }
        }
      }
    };
  }
};

template struct Registered<transforms::RandomBrightnessContrast>;

}  // namespace dlcache
