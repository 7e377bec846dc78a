#include <algorithm>
#include <cmath>

#include "transforms/traits.hpp"

namespace dlcache {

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
    context.require_only_images("Use CutMix");
    context.mix(1, t.num_classes);
    context.require_mixable_fields();
    return [t](BranchPlan& plan, Random random, const PartnerSampler& partner) {
      BranchPlan other = partner(random.branch(0));
      plan.require_size_of(other);
      plan.blend(std::move(other), draw_beta(t.alpha, random));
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
      const Slice rows = draw_patch_side(plan.height(), reach, random);
      const Slice columns = draw_patch_side(plan.width(), reach, random);
      plan.paste(std::move(other), rows, columns);
    };
  }
};

template struct Registered<transforms::MixUp>;
template struct Registered<transforms::CutMix>;

}  // namespace dlcache
