#pragma once

#include <algorithm>
#include <cmath>

#include "augment/layer_rendering.hpp"
#include "augment/traits.hpp"
#include "kernels/levels.hpp"

namespace dlcache {

template <typename T>
struct MixTraits {
  static void walk(Members& members, T& t) {
    members("alpha", t.alpha);
    members("num_classes", t.num_classes);
  }

  static void check(T& t) {
    check_between(t.alpha, 1e-3, 1e6, "alpha");
    check_between(static_cast<double>(t.num_classes.value_or(1)), 1, 1e7, "num_classes");
  }
};

template <>
struct TransformTraits<transforms::MixUp> : MixTraits<transforms::MixUp> {
  static constexpr const char* kName = "MixUp";

  static auto bind(const transforms::MixUp& t, BindContext& context) {
    if (context.has(Kind::mask)) {
      reject("masks cannot be blended. Use CutMix, or leave them out with `fields`");
    }
    context.mix(1, t.num_classes);
    context.require_mixable_fields();
    return [t](Plan& plan, Random random, const PartnerSampler& partner) {
      Plan other = partner(random.branch(0));
      plan.require_size_of(other, kName);
      const double share = draw_beta(t.alpha, random);
      plan.labels.join(other.labels, share);
      for (std::size_t i = 0; i < plan.parts.size(); ++i) {
        const auto partner_image =
            std::make_shared<const ImagePlan>(std::move(other.parts[i].image));
        const auto blend = [=](Surface& image) {
          mix_pixels(image.canvas(), partner_image->render().view(), static_cast<float>(share));
        };
        plan.parts[i].image.add({Effect::Reach::place, blend, partner_image});
      }
    };
  }
};

template <>
struct TransformTraits<transforms::CutMix> : MixTraits<transforms::CutMix> {
  static constexpr const char* kName = "CutMix";

  static auto bind(const transforms::CutMix& t, BindContext& context) {
    context.mix(1, t.num_classes);
    context.require_mixable_fields();
    return [t](Plan& plan, Random random, const PartnerSampler& partner) {
      Plan other = partner(random.branch(0));
      plan.require_size_of(other, kName);
      const double reach = std::sqrt(draw_beta(t.alpha, random)) / 2;
      const auto draw_side = [&](std::int64_t side) {
        const std::int64_t centre = random.below(side);
        const auto half = static_cast<std::int64_t>(reach * static_cast<double>(side));
        return Slice{std::max<std::int64_t>(centre - half, 0), std::min(centre + half, side)};
      };
      const Slice rows = draw_side(plan.height());
      const Slice columns = draw_side(plan.width());
      if (rows.size() > 0 && columns.size() > 0) {
        paste(plan, other, rows, columns);
      }
    };
  }

 private:
  static void paste(Plan& plan, Plan& other, Slice rows, Slice columns) {
    const Rect patch = {static_cast<double>(columns.start), static_cast<double>(rows.start),
                        static_cast<double>(columns.stop), static_cast<double>(rows.stop)};
    plan.labels.cover(patch);
    other.labels.clip(patch);
    plan.labels.join(other.labels, patch.area() / plan.frame().area());
    for (std::size_t i = 0; i < plan.parts.size(); ++i) {
      other.parts[i].image.crop(rows, columns);
      const auto partner_image = std::make_shared<const ImagePlan>(std::move(other.parts[i].image));
      const auto render = [=](Surface& image) {
        partner_image->render(target_of(image.canvas().crop(rows, columns)));
      };
      plan.parts[i].image.add({Effect::Reach::place, render, partner_image});
    }
  }
};

}  // namespace dlcache
