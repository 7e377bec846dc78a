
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
Applies a pair of steps from the policy for "imagenet", "cifar10" or "svhn".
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
