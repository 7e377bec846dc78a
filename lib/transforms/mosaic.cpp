#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::Mosaic> {
  using T = transforms::Mosaic;
  static constexpr const char* kName = "Mosaic";
  static constexpr const char* kDoc = R"(
Tiles the sample and three other random samples on one canvas, as in YOLO.

The canvas is twice as high and wide as `size`. The four images meet at a random point in its
middle half, and are cropped at its edges. They are not resized. The instances of all four are
kept. Labels and targets are mixed in proportion to the visible area of each image.

Other samples are drawn from the whole dataset, and go through the transforms that come before
this one.

Args:
    size: Half of the canvas's `(height, width)` in pixels, or one number for a square. Each is
        from 1 to 65535.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. None is a grey of 114 out of 255, scaled to the image's dtype.
    mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
        mask is loaded and you set a `fill` other than 0, you must set this too.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("size", t.size);
    parameters.keyword_only();
    parameters.optional("fill", t.fill);
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_size(t.size);
    if (!t.fill.empty()) {
      check_finite(t.fill, "fill");
    }
  }

  static auto bind(const T& t, BindContext& context) {
    context.mix(3, {});
    // Masks and instances are a mosaic's usual targets. Without them, another field must be.
    if (!context.has_masks_or_instances()) {
      context.require_mixable_fields();
    }
    return [t, fills = context.move_pixels(t.fill, t.mask_fill)](BranchPlan& plan, Random random,
                                                                 const PartnerSampler& partner) {
      const std::int64_t y = (t.size[0] / 2) + random.below(t.size[0]);
      const std::int64_t x = (t.size[1] / 2) + random.below(t.size[1]);
      // Returns the area that shows.
      const auto place = [&](BranchPlan& tile, std::uint64_t corner) {
        const auto left = static_cast<double>(corner % 2 == 0 ? x - tile.width() : x);
        const auto top = static_cast<double>(corner < 2 ? y - tile.height() : y);
        const Rect placed = {left, top, left + tile.frame().right, top + tile.frame().bottom};
        tile.warp(Matrix::shift(left, top), 2 * t.size[0], 2 * t.size[1], {}, fills);
        return placed.intersection(tile.frame()).area();
      };
      double area = place(plan, 0);
      for (std::uint64_t corner = 1; corner < 4; ++corner) {
        BranchPlan other = partner(random.branch(corner));
        plan.require_scales_of(other);
        const double more = place(other, corner);
        area += more;
        plan.labels.join(other.labels, area > 0 ? more / area : 0);
        for (std::size_t i = 0; i < plan.images.size(); ++i) {
          plan.images[i].merge(std::move(other.images[i]));
        }
      }
      plan.labels.forget_cuts();
    };
  }
};

template struct Registered<transforms::Mosaic>;

}  // namespace dlcache
