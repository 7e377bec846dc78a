#include "transforms/augment_ops.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandAugment> {
  using T = transforms::RandAugment;
  static constexpr const char* kName = "RandAugment";
  static constexpr const char* kDoc = R"(
Applies several operations, chosen at random from 14 geometric and colour operations.

It matches torchvision's `RandAugment`. Masks, boxes, keypoints and polygons follow the
geometric operations. It needs images that are stored as uint8 with 1 or 3 channels, and must
come before `Normalize`.

Args:
    num_ops: The number of operations, from 0 to 64. Each is chosen independently.
    magnitude: The strength of all operations, from 0 to `num_magnitude_bins - 1`.
    num_magnitude_bins: The number of levels that the full strength is divided into, from 2 to
        1000000.
    interpolation: `"nearest"`, `"bilinear"` or `"bicubic"`, or the same `InterpolationMode`.
        `"random"` chooses bilinear or bicubic with equal probability, as in timm.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. torchvision's dict form sets `mask_fill` too.
    mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
        mask is loaded and you set a `fill` other than 0, you must set this too.
)";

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
