#pragma once

#include "augment/traits.hpp"
#include "kernels/colour.hpp"
#include "kernels/levels.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomHSV> {
  using T = transforms::RandomHSV;
  static constexpr const char* kName = "RandomHSV";

  static void walk(Members& members, T& t) {
    members("hue", t.hue);
    members("saturation", t.saturation);
    members("value", t.value);
    members("scale_hue", t.scale_hue);
  }

  static void check(T& t) {
    const double reach = t.scale_hue ? kMaxHueGain : 1;
    check_reach(t.hue, 0, -reach, reach, "hue");
    check_reach(t.saturation, 1, 0, 16, "saturation");
    check_reach(t.value, 1, 0, 16, "value");
  }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(true);
    return [t](Plan& plan, Random random) {
      const auto turn = static_cast<float>(draw_from(t.hue, random));
      const auto saturation = static_cast<float>(draw_from(t.saturation, random));
      const auto value = static_cast<float>(draw_from(t.value, random));
      const auto adjust = t.scale_hue ? scale_hsv : adjust_hsv;
      plan.add({Effect::Reach::pixel, [=](Surface& image) {
                  image.canvas().channels == 3 ? adjust(image.canvas(), turn, saturation, value)
                                               : scale_levels(image.canvas(), value, 0);
                }});
    };
  }
};

}  // namespace dlcache
