#pragma once

#include <algorithm>

#include "augment/traits.hpp"
#include "base/arrays.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::Pad> {
  using T = transforms::Pad;
  static constexpr const char* kName = "Pad";

  static void walk(Members& members, T& t) {
    members.required("padding", t.padding);
    members("fill", t.fill);
    members("padding_mode", t.padding_mode);
    members("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_padding(t.padding);
    check_finite(t.fill, "fill");
  }

  static auto bind(const T& t, BindContext& context) {
    const bool uses_fill = t.padding_mode == transforms::PaddingMode::constant;
    return [t, fills = context.move_pixels(t.fill, t.mask_fill, uses_fill)](Plan& plan) {
      plan.pad(t.padding[0], t.padding[1], t.padding[2], t.padding[3], t.padding_mode, fills);
    };
  }
};

template <>
struct TransformTraits<transforms::PadIfNeeded> {
  using T = transforms::PadIfNeeded;
  static constexpr const char* kName = "PadIfNeeded";

  static void walk(Members& members, T& t) {
    members("size", t.size);
    members("multiple", t.multiple);
    members("centered", t.centered);
    members("fill", t.fill);
    members("padding_mode", t.padding_mode);
    members("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_size(t.size);
    check_side(t.multiple, "multiple");
    check_finite(t.fill, "fill");
  }

  static auto bind(const T& t, BindContext& context) {
    const bool uses_fill = t.padding_mode == transforms::PaddingMode::constant;
    return [t, fills = context.move_pixels(t.fill, t.mask_fill, uses_fill)](Plan& plan) {
      plan.pad_to(round_up(std::max(plan.height(), t.size[0]), t.multiple),
                  round_up(std::max(plan.width(), t.size[1]), t.multiple), t.centered,
                  t.padding_mode, fills);
    };
  }
};

}  // namespace dlcache
