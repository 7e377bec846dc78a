#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomHSV> {
  using T = transforms::RandomHSV;
  static constexpr const char* kName = "RandomHSV";
  static constexpr const char* kDoc = R"(
Shifts the hue, and scales the saturation and the value, by random amounts.

This is the HSV augmentation that YOLO models use. It needs images that are stored as uint8 with
1 or 3 channels, and must come before `Normalize`.

Args:
    hue: The `(min, max)` range of the hue shift, as a fraction of the colour circle, within -1
        to 1. One number `h` means `(-h, h)`.
    saturation: The `(min, max)` range of the saturation factor, within 0 to 16. One number `s`
        means `(max(0, 1 - s), 1 + s)`.
    value: The range of the factor for the value (brightness), in the same form as `saturation`.
    scale_hue: If True, the hue angle, measured from red, is multiplied by 1 plus the number
        drawn from `hue`, instead of being shifted. `hue` must then be within -0.08 to 0.08.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("hue", t.hue);
    parameters.optional("saturation", t.saturation);
    parameters.optional("value", t.value);
    parameters.keyword_only();
    parameters.optional("scale_hue", t.scale_hue);
  }

  static void check(T& t) {
    const double reach = t.scale_hue ? ops::AdjustHsv::kMaxHueGain : 1;
    check_reach(t.hue, 0, -reach, reach, "hue");
    check_reach(t.saturation, 1, 0, 16, "saturation");
    check_reach(t.value, 1, 0, 16, "value");
  }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(true);
    return [t](BranchPlan& plan, Random random) {
      const auto turn = static_cast<float>(draw_from(t.hue, random));
      const auto saturation = static_cast<float>(draw_from(t.saturation, random));
      const auto value = static_cast<float>(draw_from(t.value, random));
      plan.add(ops::AdjustHsv{turn, saturation, value, t.scale_hue});
    };
  }
};

template struct Registered<transforms::RandomHSV>;

}  // namespace dlcache
