#pragma once

#include "augment/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::Mosaic> {
  using T = transforms::Mosaic;
  static constexpr const char* kName = "Mosaic";

  static void walk(Members& members, T& t) {
    members.required("size", t.size);
    members("fill", t.fill);
    members("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_size(t.size);
    if (!t.fill.empty()) {
      check_finite(t.fill, "fill");
    }
  }

  static auto bind(const T& t, BindContext& context) {
    context.mix(3, {});
    // Masks and instances are a mosaic's usual targets. Without them, another field must be.
    if (!context.has_masks_or_instances()) {
      context.require_mixable_fields();
    }
    return [t, fills = context.move_pixels(t.fill, t.mask_fill)](Plan& plan, Random random,
                                                                 const PartnerSampler& partner) {
      const std::int64_t y = (t.size[0] / 2) + random.below(t.size[0]);
      const std::int64_t x = (t.size[1] / 2) + random.below(t.size[1]);
      // Returns the area that shows.
      const auto place = [&](Plan& part, std::uint64_t corner) {
        const auto left = static_cast<double>(corner % 2 == 0 ? x - part.width() : x);
        const auto top = static_cast<double>(corner < 2 ? y - part.height() : y);
        const Rect placed = {left, top, left + part.frame().right, top + part.frame().bottom};
        part.warp(Matrix::shift(left, top), 2 * t.size[0], 2 * t.size[1], {}, fills);
        return placed.within(part.frame()).area();
      };
      double area = place(plan, 0);
      for (std::uint64_t corner = 1; corner < 4; ++corner) {
        Plan other = partner(random.branch(corner));
        const double more = place(other, corner);
        area += more;
        plan.labels.join(other.labels, area > 0 ? more / area : 0);
        for (std::size_t i = 0; i < plan.parts.size(); ++i) {
          plan.parts[i].image.merge(std::move(other.parts[i].image));
        }
      }
      plan.labels.forget_cuts();
    };
  }
};

}  // namespace dlcache
