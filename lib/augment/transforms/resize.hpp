#pragma once

#include <algorithm>

#include "augment/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::Resize> {
  using T = transforms::Resize;
  static constexpr const char* kName = "Resize";

  static void walk(Members& members, T& t) {
    members.required("size", t.size);
    members("interpolation", t.interpolation);
    members("max_size", t.max_size);
    members("antialias", t.antialias);
  }

  static void check(T& t) {
    if (t.size.size() > 2 || (t.size.empty() && !t.max_size)) {
      reject("size must be the short side, or height and width, or left out for max_size");
    }
    for (const std::int64_t side : t.size) {
      check_side(side, "size");
    }
    if (t.max_size) {
      check_side(*t.max_size, "max_size");
      if (t.size.size() == 2 || (t.size.size() == 1 && *t.max_size <= t.size[0])) {
        reject("max_size needs size to be a short side, and must be larger than it");
      }
    }
    check_filter(t.interpolation, t.antialias);
  }

  static auto bind(const T& t, BindContext& context) {
    context.move_pixels();
    return [t](Plan& plan) { resize(t, plan); };
  }

 private:
  static void resize(const T& t, Plan& plan) {
    if (t.size.size() == 2) {
      plan.resize(t.size[0], t.size[1], t.interpolation, t.antialias);
      return;
    }
    std::int64_t small = std::min(plan.height(), plan.width());
    std::int64_t large = std::max(plan.height(), plan.width());
    if (!t.size.empty()) {
      large = t.size[0] * large / small;
      small = t.size[0];
    }
    if (t.max_size && (t.size.empty() || large > *t.max_size)) {
      small = std::max<std::int64_t>(*t.max_size * small / large, 1);
      large = *t.max_size;
    }
    const bool upright = plan.width() <= plan.height();
    plan.resize(upright ? large : small, upright ? small : large, t.interpolation, t.antialias);
  }
};

}  // namespace dlcache
