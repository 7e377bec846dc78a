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
timm's AutoAugment, with the policy "original", "originalr", "v0", "v0r" or "3a".

`magnitude_std` and `interpolation` are as in `TimmRandAugment`.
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
