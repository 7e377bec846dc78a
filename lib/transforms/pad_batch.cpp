#include <algorithm>

#include "base/arrays.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::PadBatch> {
  using T = transforms::PadBatch;
  static constexpr const char* kName = "PadBatch";
  static constexpr const char* kDoc = R"(
Pads all samples of a batch to the largest height and width in that batch.

The padding is added at the right and the bottom, so coordinates do not change. The batch also
gets `"image_size"`, the height and width of each sample before padding.

No geometric transform can come after it. It cannot be inside `RandomApply` or `RandomChoice`.

Args:
    multiple: The padded height and width are rounded up to a multiple of this number of pixels,
        from 1 to 65535.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. torchvision's dict form sets `mask_fill` too.
    pixel_mask: If True, the batch also gets `"pixel_mask"`, a boolean plane for each sample
        that is False in the padding.
    mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
        mask is loaded and you set a `fill` other than 0, you must set this too.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("multiple", t.multiple);
    parameters.optional("fill", t.fill);
    parameters.keyword_only();
    parameters.optional("pixel_mask", t.pixel_mask);
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_side(t.multiple, "multiple");
    check_finite(t.fill, "fill");
  }

  static void bind(const T& t, BindContext& context) {
    context.add_batch_step(
        [multiple = t.multiple, fills = context.move_pixels(t.fill, t.mask_fill)](
            std::span<SamplePlan> plans, std::size_t number, Random /*random*/) {
          std::int64_t height = 0;
          std::int64_t width = 0;
          for (const SamplePlan& plan : plans) {
            height = std::max(height, plan.branches[number].height());
            width = std::max(width, plan.branches[number].width());
          }
          for (const SamplePlan& plan : plans) {
            BranchPlan& branch = plan.branches[number];
            branch.unpadded = {branch.height(), branch.width()};
            branch.pad_to(round_up(height, multiple), round_up(width, multiple), false,
                          transforms::PaddingMode::constant, fills);
          }
        });
    context.is_padded = true;
    context.added_outputs.push_back(
        {fields::array("image_size", DType::int64, {2}), Output::From::image_size});
    if (t.pixel_mask) {
      context.added_outputs.push_back(
          {fields::mask("pixel_mask", DType::boolean), Output::From::pixel_mask});
    }
  }
};

template struct Registered<transforms::PadBatch>;

}  // namespace dlcache
