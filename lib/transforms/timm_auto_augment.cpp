#include <ranges>

#include "transforms/augment_ops.hpp"
#include "transforms/augment_policies.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct Names<transforms::TimmPolicy> {
  static constexpr std::array kAll = {"original", "originalr", "v0", "v0r", "3a"};
};

template <>
struct TransformTraits<transforms::TimmAutoAugment> {
  using T = transforms::TimmAutoAugment;
  static constexpr const char* kName = "TimmAutoAugment";
  static constexpr const char* kDoc = R"(
Applies one of timm's fixed AutoAugment policies.

Masks, boxes, keypoints and polygons follow the geometric operations. It needs images that are
stored as uint8 with 1 or 3 channels, and must come before `Normalize`.

Args:
    policy: `"original"`, `"originalr"`, `"v0"`, `"v0r"`, or `"3a"` for the 3-Augment of DeiT
        III.
    magnitude_std: The standard deviation of the normal noise that is added to each operation's
        magnitude, from 0 to 1e9. Above 100, the magnitude is instead drawn uniformly from 0 to
        the policy's magnitude.
    interpolation: `"nearest"`, `"bilinear"` or `"bicubic"`, or the same `InterpolationMode`.
        `"random"` chooses bilinear or bicubic with equal probability, as in timm.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. torchvision's dict form sets `mask_fill` too.
    mask_fill: The value for mask pixels that the input does not cover. If a mask is loaded, you
        must set it unless `fill` is 0.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("policy", t.policy);
    parameters.keyword_only();
    parameters.optional("magnitude_std", t.magnitude_std);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("fill", t.fill);
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_between(t.magnitude_std, 0, 1e9, "magnitude_std");
    Augmenter::check(t);
  }

  static auto bind(const T& t, BindContext& context) {
    return [deviation = t.magnitude_std, choices = choices_of(t.policy),
            augmenter = Augmenter(t, context)](BranchPlan& plan, Random random) {
      for (const PolicyStep& step : draw_one_of(choices, random)) {
        if (random.uniform() < step.p) {
          augmenter.apply_timm(plan, step.op, {real(step.magnitude), deviation}, random);
        }
      }
    };
  }

 private:
  static std::vector<std::array<PolicyStep, 2>> choices_of(transforms::TimmPolicy policy) {
    using Op = transforms::AugmentOp;
    using enum transforms::TimmPolicy;
    if (policy == three_augment) {
      return {{{{Op::solarize, 1, 5}}},
              {{{Op::desaturate, 1, 10}}},
              {{{Op::gaussian_blur_rand, 1, 10}}}};
    }
    const Policy& table = policy == v0 || policy == v0r
                              ? efficientnet_policy()
                              : learned_policy(transforms::AutoAugmentPolicy::imagenet);
    std::vector choices(table.begin(), table.end());
    // Two policies on one table differ in how many bits a magnitude keeps.
    for (PolicyStep& step : std::views::join(choices)) {
      if (step.op == Op::posterize && policy != v0) {
        step.op = policy == original ? Op::posterize_original : Op::posterize_increasing;
      }
    }
    return choices;
  }
};

template struct Registered<transforms::TimmAutoAugment>;

}  // namespace dlcache
