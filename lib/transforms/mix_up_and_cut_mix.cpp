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
  static constexpr const char* kDoc = R"(
Blends the sample with another random sample of the same size.

A class label becomes a float32 vector with a weight for each class, and the instances of both
samples are kept. Masks and dense fields cannot be blended, so they must not be loaded.

Other samples are drawn from the whole dataset, and go through the transforms that come before
this one. Unlike torchvision's `MixUp`, it draws a weight for each sample, and not one for the
whole batch. `MixBatch` mixes within the batch, and is faster.

Args:
    alpha: The other sample's weight is drawn from `Beta(alpha, alpha)`. It is from 0.001 to
        1e6.
    num_classes: The length of a mixed label, from 1 to 10000000. None uses the number of
        classes in the cache.
)";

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
  static constexpr const char* kDoc = R"(
Pastes a rectangle from another random sample of the same size.

A class label becomes a float32 vector with a weight for each class, in proportion to the pasted
area. Masks and dense fields are pasted with the pixels. The rectangle cuts a hole in the
polygons beneath it, which is filled by the even-odd rule.

Other samples are drawn from the whole dataset, and go through the transforms that come before
this one. Unlike torchvision's `CutMix`, it draws a rectangle for each sample, and not one for
the whole batch. `MixBatch` mixes within the batch, and is faster.

Args:
    alpha: The rectangle's fraction of the image's area is drawn from `Beta(alpha, alpha)`,
        before the rectangle is clipped to the image. It is from 0.001 to 1e6.
    num_classes: The length of a mixed label, from 1 to 10000000. None uses the number of
        classes in the cache.
)";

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
