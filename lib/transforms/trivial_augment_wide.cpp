
#include "transforms/augment_ops.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::TrivialAugmentWide> {
  using T = transforms::TrivialAugmentWide;
  static constexpr const char* kName = "TrivialAugmentWide";
  static constexpr const char* kDoc =
      "Applies one of RandAugment's steps, at a random magnitude from a wider range.";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("num_magnitude_bins", t.num_magnitude_bins);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("fill", t.fill);
    parameters.keyword_only();
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_range(t.num_magnitude_bins, 2, 1'000'000, "num_magnitude_bins");
    Augmenter::check(t);
  }

  static auto bind(const T& t, BindContext& context) {
    return [t, augmenter = Augmenter(t, context)](BranchPlan& plan, Random random) {
      const transforms::AugmentOp op = draw_one_of(Augmenter::kTorchvisionOps, random);
      const double strength =
          real(random.below(t.num_magnitude_bins)) / real(t.num_magnitude_bins - 1);
      augmenter.apply_torchvision(plan, op, draw_sign(random) * strength, true, random);
    };
  }
};

template struct Registered<transforms::TrivialAugmentWide>;

}  // namespace dlcache
