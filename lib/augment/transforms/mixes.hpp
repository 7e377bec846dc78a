#pragma once

#include <algorithm>
#include <cmath>

#include "augment/layer_drawing.hpp"
#include "augment/rules.hpp"
#include "kernels/levels.hpp"

namespace dlcache {

template <typename T>
struct MixRules {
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
struct Rules<transforms::MixUp> : MixRules<transforms::MixUp> {
  static constexpr const char* kName = "MixUp";

  static auto bind(const transforms::MixUp& t, Setting& setting) {
    if (setting.has(Kind::mask)) {
      reject("masks cannot be blended. Use CutMix, or leave them out with `fields`");
    }
    setting.mix(1, t.num_classes);
    setting.require_mixable_fields();
    return [t](Plan& plan, Random random, const Another& another) {
      Plan other = another(random.branch(0));
      plan.require_size_of(other, kName);
      const double share = draw_beta(t.alpha, random);
      plan.labels.join(other.labels, share);
      for (std::size_t i = 0; i < plan.parts.size(); ++i) {
        const auto picture = std::make_shared<const Picture>(std::move(other.parts[i].picture));
        const auto blend = [=](Surface& image) {
          mix_pixels(image.canvas(), picture->draw().view(), static_cast<float>(share));
        };
        plan.parts[i].picture.add({Effect::Reach::place, blend, picture});
      }
    };
  }
};

template <>
struct Rules<transforms::CutMix> : MixRules<transforms::CutMix> {
  static constexpr const char* kName = "CutMix";

  static auto bind(const transforms::CutMix& t, Setting& setting) {
    setting.mix(1, t.num_classes);
    setting.require_mixable_fields();
    return [t](Plan& plan, Random random, const Another& another) {
      Plan other = another(random.branch(0));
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
      other.parts[i].picture.crop(rows, columns);
      const auto picture = std::make_shared<const Picture>(std::move(other.parts[i].picture));
      const auto draw = [=](Surface& image) {
        picture->draw(target_of(image.canvas().crop(rows, columns)));
      };
      plan.parts[i].picture.add({Effect::Reach::place, draw, picture});
    }
  }
};

}  // namespace dlcache
