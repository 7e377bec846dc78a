#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomHSV> {
  using T = transforms::RandomHSV;
  static constexpr const char* kName = "RandomHSV";
  static constexpr const char* kDoc = R"(
Adds to the hue, where 1 is a full circle, and multiplies saturation and value.

One number is a reach either way, about 0 for the hue and 1 for the others. Two are a range.
`scale_hue` multiplies the hue, counted from red, by 1 + `hue`, which is then within ±0.08.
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
