#pragma once

#include <algorithm>
#include <cmath>

#include "augment/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::LetterBox> {
  using T = transforms::LetterBox;
  static constexpr const char* kName = "LetterBox";

  static void walk(Members& members, T& t) {
    members.required("size", t.size);
    members("scale_up", t.scale_up);
    members("centered", t.centered);
    members("interpolation", t.interpolation);
    members("antialias", t.antialias);
    members("fill", t.fill);
    members("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_size(t.size);
    check_filter(t.interpolation, t.antialias);
    if (!t.fill.empty()) {
      check_finite(t.fill, "fill");
    }
  }

  static auto bind(const T& t, BindContext& context) {
    return [t, fills = context.move_pixels(t.fill, t.mask_fill)](Plan& plan) {
      const Rect frame = plan.frame();
      double ratio = std::min(static_cast<double>(t.size[0]) / frame.bottom,
                              static_cast<double>(t.size[1]) / frame.right);
      ratio = t.scale_up ? ratio : std::min(ratio, 1.0);
      const auto scaled = [&](double side) { return std::llrint(std::max(side * ratio, 1.0)); };
      plan.resize(scaled(frame.bottom), scaled(frame.right), t.interpolation, t.antialias);
      plan.pad_to(t.size[0], t.size[1], t.centered, transforms::PaddingMode::constant, fills);
    };
  }
};

}  // namespace dlcache
