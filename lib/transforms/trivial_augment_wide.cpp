
#include "transforms/augment_ops.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::TrivialAugmentWide> {
  using T = transforms::TrivialAugmentWide;
  static constexpr const char* kName = "TrivialAugmentWide";
  static constexpr const char* kDoc = R"(
Applies one of RandAugment's operations at a random strength, from a wider range.

It matches torchvision's `TrivialAugmentWide`. Masks, boxes, keypoints and polygons follow the
geometric operations. It needs images that are stored as uint8 with 1 or 3 channels, and must
come before `Normalize`.

Args:
    num_magnitude_bins: The number of levels of strength to choose from, from 2 to 1000000.
    interpolation: `"nearest"`, `"bilinear"` or `"bicubic"`, or the same `InterpolationMode`.
        `"random"` chooses bilinear or bicubic with equal probability, as in timm.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. torchvision's dict form sets `mask_fill` too.
    mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
        mask is loaded and you set a `fill` other than 0, you must set this too.
)";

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
