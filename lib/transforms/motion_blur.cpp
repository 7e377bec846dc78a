#include <algorithm>
#include <cmath>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::MotionBlur> {
  using T = transforms::MotionBlur;
  static constexpr const char* kName = "MotionBlur";
  static constexpr const char* kDoc = R"(
Blurs images along a line of random direction and length.

The line is one pixel wide and lies inside a square kernel. It corresponds to Albumentations'
`MotionBlur`, but is always applied, so use `RandomApply` in place of `p`.

Args:
    kernel_size: The side of the kernel in pixels, as one number or a `(min, max)` range to draw
        from. Each is an odd number from 3 to 255.
    allow_shifted: If True, the line need not be centred in the kernel. The image then shifts
        slightly, but its masks, boxes and keypoints do not.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("kernel_size", t.kernel_size);
    parameters.keyword_only();
    parameters.optional("allow_shifted", t.allow_shifted);
  }

  static void check(T& t) {
    check_kernel_sizes(t.kernel_size, 3);
    if (t.kernel_size[0] > t.kernel_size[1]) {
      reject("kernel_size must be a (min, max) range with min <= max");
    }
  }

  static auto bind(const T& t, BindContext& context) {
    context.images();
    return [t](BranchPlan& plan, Random random) {
      plan.add(ops::AverageOffsets{draw_line(t, random)});
    };
  }

 private:
  /// Draws a line that is one pixel wide, between two different cells of a square.
  static std::vector<std::array<int, 2>> draw_line(const T& t, Random& random) {
    const std::int64_t reach =
        (t.kernel_size[0] / 2) + random.below(((t.kernel_size[1] - t.kernel_size[0]) / 2) + 1);
    const auto cell = [&] { return static_cast<double>(random.below((2 * reach) + 1) - reach); };
    Point from;
    Point to;
    while (from.x == to.x && from.y == to.y) {
      from = {cell(), cell()};
      to = t.allow_shifted ? Point{cell(), cell()} : Point{-from.x, -from.y};
    }
    const auto steps = static_cast<int>(std::max(std::abs(to.x - from.x), std::abs(to.y - from.y)));
    std::vector<std::array<int, 2>> line;
    for (int i = 0; i <= steps; ++i) {
      const auto between = [&](double a, double b) {
        return static_cast<int>(std::lround(((a * (steps - i)) + (b * i)) / steps));
      };
      line.push_back({between(from.y, to.y), between(from.x, to.x)});
    }
    return line;
  }
};

template struct Registered<transforms::MotionBlur>;

}  // namespace dlcache
