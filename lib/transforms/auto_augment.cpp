
#include "transforms/augment_ops.hpp"
#include "transforms/augment_policies.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct Names<transforms::AutoAugmentPolicy> {
  static constexpr std::array kAll = {"imagenet", "cifar10", "svhn"};
};

template <>
struct TransformTraits<transforms::AutoAugment> {
  using T = transforms::AutoAugment;
  static constexpr const char* kName = "AutoAugment";
  static constexpr const char* kDoc = R"(
Applies a pair of operations, chosen at random from the 25 pairs of a learned policy.

It matches torchvision's `AutoAugment`. Masks, boxes, keypoints and polygons follow the
geometric operations. It needs images that are stored as uint8 with 1 or 3 channels, and must
come before `Normalize`.

Args:
    policy: The dataset that the policy was learned on, which is `"imagenet"`, `"cifar10"` or
        `"svhn"`. torchvision's `AutoAugmentPolicy` is accepted too.
    interpolation: `"nearest"`, `"bilinear"` or `"bicubic"`, or the same `InterpolationMode`.
        `"random"` chooses bilinear or bicubic with equal probability, as in timm.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. torchvision's dict form sets `mask_fill` too.
    mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
        mask is loaded and you set a `fill` other than 0, you must set this too.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("policy", t.policy);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("fill", t.fill);
    parameters.keyword_only();
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) { Augmenter::check(t); }

  static auto bind(const T& t, BindContext& context) {
    return [t, augmenter = Augmenter(t, context)](BranchPlan& plan, Random random) {
      for (const PolicyStep& step : draw_one_of(learned_policy(t.policy), random)) {
        if (random.uniform() < step.p) {
          augmenter.apply_torchvision(plan, step.op, draw_sign(random) * step.magnitude / 9, false,
                                      random);
        }
      }
    };
  }
};

template struct Registered<transforms::AutoAugment>;

}  // namespace dlcache
