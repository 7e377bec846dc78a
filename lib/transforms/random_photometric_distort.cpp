#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomPhotometricDistort> {
  using T = transforms::RandomPhotometricDistort;
  static constexpr const char* kName = "RandomPhotometricDistort";
  static constexpr const char* kDoc = R"(
Applies SSD's random changes of brightness, contrast, saturation, hue and channel order.

It matches torchvision's `RandomPhotometricDistort`. It needs images that are stored as uint8
with 1 or 3 channels, and must come before `Normalize`.

Args:
    brightness: The `(min, max)` range of the brightness factor, within 0 to 16. One number `b`
        means `(max(0, 1 - b), 1 + b)`.
    contrast: The range of the contrast factor, in the same form as `brightness`.
    saturation: The range of the saturation factor, in the same form as `brightness`.
    hue: The `(min, max)` range of the hue shift, as a fraction of the colour circle, within
        -0.5 to 0.5. One number `h` means `(-h, h)`.
    p: The probability of each of the five changes, from 0 to 1. Each is decided independently.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("brightness", t.brightness);
    parameters.optional("contrast", t.contrast);
    parameters.optional("saturation", t.saturation);
    parameters.optional("hue", t.hue);
    parameters.optional("p", t.p);
  }

  static void check(T& t) {
    check_reach(t.brightness, 1, 0, 16, "brightness");
    check_reach(t.contrast, 1, 0, 16, "contrast");
    check_reach(t.saturation, 1, 0, 16, "saturation");
    check_reach(t.hue, 0, -0.5, 0.5, "hue");
    check_probability(t.p);
  }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(true);
    return [t](BranchPlan& plan, Random random) {
      const auto maybe = [&]<typename Op>(Op /*type*/, const transforms::Range& range) {
        if (random.uniform() < t.p) {
          plan.add(Op{static_cast<float>(draw_from(range, random))});
        }
      };
      const bool contrast_first = random.below(2) == 0;
      maybe(ops::ScaleLevels(), t.brightness);
      if (contrast_first) {
        maybe(ops::AdjustContrast(), t.contrast);
      }
      maybe(ops::AdjustSaturation(), t.saturation);
      maybe(ops::AdjustHsv(), t.hue);
      if (!contrast_first) {
        maybe(ops::AdjustContrast(), t.contrast);
      }
      if (random.uniform() < t.p) {
        ops::PermuteChannels shuffle;
        std::swap(shuffle.order[1], shuffle.order[random.bits() % 2]);
        std::swap(shuffle.order[2], shuffle.order[random.bits() % 3]);
        if (!std::ranges::is_sorted(shuffle.order)) {
          plan.add(shuffle);
        }
      }
    };
  }
};

template struct Registered<transforms::RandomPhotometricDistort>;

}  // namespace dlcache
