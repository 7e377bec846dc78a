#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomSizeCrop> {
  using T = transforms::RandomSizeCrop;
  static constexpr const char* kName = "RandomSizeCrop";
  static constexpr const char* kDoc = R"(
Crops a region of random height and width at a random position.

The height and the width are drawn independently, and are never larger than the image's. It
matches the `RandomSizeCrop` of DETR's training code.

Args:
    min_size: The minimum length of a side in pixels, from 1 to 65535.
    max_size: The maximum length of a side in pixels, from `min_size` to 65535.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("min_size", t.min_size);
    parameters.required("max_size", t.max_size);
  }

  static void check(T& t) { check_sides(t.min_size, t.max_size); }

  static auto bind(const T& t, BindContext& context) {
    context.move_pixels();
    return [t](BranchPlan& plan, Random random) {
      const auto draw_range = [&](std::int64_t side) {
        const std::int64_t size =
            draw_between(std::min(t.min_size, side), std::min(t.max_size, side), random);
        const std::int64_t start = random.below(side - size + 1);
        return Slice{start, start + size};
      };
      const Slice rows = draw_range(plan.height());
      const Slice columns = draw_range(plan.width());
      plan.crop(rows.start, columns.start, rows.size(), columns.size());
    };
  }
};

template struct Registered<transforms::RandomSizeCrop>;

}  // namespace dlcache
