#include <algorithm>
#include <cmath>
#include <numbers>

#include "transforms/traits.hpp"

namespace dlcache {
namespace {

double draw_normal(Random& random) {
  const double radius = std::sqrt(-2 * std::log(1 - random.uniform()));
  return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

/// The logarithm of a gamma variate, by Marsaglia and Tsang's method for `alpha` + 1.
double draw_log_gamma(double alpha, Random& random) {
  const double d = alpha + (2.0 / 3);
  while (true) {
    const double x = draw_normal(random);
    const double v = std::pow(1 + (x / std::sqrt(9 * d)), 3);
    if (v > 0 && std::log(1 - random.uniform()) < (x * x / 2) + (d * (1 - v + std::log(v)))) {
      return std::log(d * v) + (std::log(1 - random.uniform()) / alpha);
    }
  }
}

/// Draws from the symmetric beta distribution.
double draw_beta(double alpha, Random& random) {
  const double one = draw_log_gamma(alpha, random);
  return 1 / (1 + std::exp(draw_log_gamma(alpha, random) - one));
}

}  // namespace

/// MixUp and CutMix have the same parameters.
template <typename T>
struct MixTraits {
  static void list(Parameters& parameters, T& t) {
    parameters.optional("alpha", t.alpha);
    parameters.optional("num_classes", t.num_classes);
  }

  static void check(T& t) {
    check_between(t.alpha, 1e-3, 1e6, "alpha");
    check_between(static_cast<double>(t.num_classes.value_or(1)), 1, 1e7, "num_classes");
  }
};

template <>
struct TransformTraits<transforms::MixUp> : MixTraits<transforms::MixUp> {
  static constexpr const char* kName = "MixUp";
  static constexpr const char* kDoc =
      "Blends in another sample of the same size, with a share from Beta(alpha, alpha).";

  static auto bind(const transforms::MixUp& t, BindContext& context) {
    if (context.has(Kind::mask)) {
      reject("masks cannot be blended. Use CutMix, or leave them out with `fields`");
    }
    context.mix(1, t.num_classes);
    context.require_mixable_fields();
    return [t](BranchPlan& plan, Random random, const PartnerSampler& partner) {
      BranchPlan other = partner(random.branch(0));
      plan.require_size_of(other);
      const double share = draw_beta(t.alpha, random);
      plan.labels.join(other.labels, share);
      for (std::size_t i = 0; i < plan.images.size(); ++i) {
        plan.add(plan.images[i],
                 ops::Blend{std::move(other.images[i]).release(), static_cast<float>(share)});
      }
    };
  }
};

template <>
struct TransformTraits<transforms::CutMix> : MixTraits<transforms::CutMix> {
  static constexpr const char* kName = "CutMix";
  static constexpr const char* kDoc = "Pastes in a rectangle of another sample of the same size.";

  static auto bind(const transforms::CutMix& t, BindContext& context) {
    context.mix(1, t.num_classes);
    context.require_mixable_fields();
    return [t](BranchPlan& plan, Random random, const PartnerSampler& partner) {
      BranchPlan other = partner(random.branch(0));
      plan.require_size_of(other);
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
  static void paste(BranchPlan& plan, BranchPlan& other, Slice rows, Slice columns) {
    const Rect patch = {static_cast<double>(columns.start), static_cast<double>(rows.start),
                        static_cast<double>(columns.stop), static_cast<double>(rows.stop)};
    plan.labels.cover(patch);
    other.labels.clip(patch);
    plan.labels.join(other.labels, patch.area() / plan.frame().area());
    for (std::size_t i = 0; i < plan.images.size(); ++i) {
      other.images[i].crop(rows, columns);
      plan.add(plan.images[i], ops::Paste{std::move(other.images[i]).release(), rows, columns});
    }
  }
};

template struct Registered<transforms::MixUp>;
template struct Registered<transforms::CutMix>;

}  // namespace dlcache
