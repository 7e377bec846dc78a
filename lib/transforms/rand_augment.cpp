#include "transforms/augment_ops.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandAugment> {
  using T = transforms::RandAugment;
  static constexpr const char* kName = "RandAugment";
  static constexpr const char* kDoc =
      "Applies `num_ops` of torchvision's fourteen steps of geometry and colour, each drawn anew.";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("num_ops", t.num_ops);
    parameters.optional("magnitude", t.magnitude);
    parameters.optional("num_magnitude_bins", t.num_magnitude_bins);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("fill", t.fill);
    parameters.keyword_only();
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_between(real(t.num_ops), 0, 64, "num_ops");
    check_between(real(t.num_magnitude_bins), 2, 1e6, "num_magnitude_bins");
    check_between(real(t.magnitude), 0, real(t.num_magnitude_bins - 1), "magnitude");
    Augmenter::check(t);
  }

  static auto bind(const T& t, BindContext& context) {
    return [t, augmenter = Augmenter(t, context)](BranchPlan& plan, Random random) {
      const double strength = real(t.magnitude) / real(t.num_magnitude_bins - 1);
      for (std::int64_t i = 0; i < t.num_ops; ++i) {
        const transforms::AugmentOp op = draw_one_of(Augmenter::kTorchvisionOps, random);
        augmenter.apply_torchvision(plan, op, draw_sign(random) * strength, false, random);
      }
    };
  }
};

template struct Registered<transforms::RandAugment>;

}  // namespace dlcache
