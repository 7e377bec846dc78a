#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomRotate90> {
  using T = transforms::RandomRotate90;
  static constexpr const char* kName = "RandomRotate90";
  static constexpr const char* kDoc = R"(
Rotates the sample anticlockwise by a random multiple of 90 degrees.

No pixel is interpolated or lost. An odd number of quarter turns swaps the height and the width.
With the default `turns`, it matches Albumentations' `RandomRotate90(p=1)`.

Args:
    turns: The numbers of quarter turns to choose from, with equal probability.
)";

  static void list(Parameters& parameters, T& t) { parameters.optional("turns", t.turns); }

  static void check(T& t) {
    if (t.turns.empty()) {
      reject("turns must contain at least one number of quarter turns");
    }
  }

  static auto bind(const T& t, BindContext& context) {
    context.move_pixels();
    return [t](BranchPlan& plan, Random random) {
      const std::int64_t turns =
          t.turns[static_cast<std::size_t>(random.below(std::ssize(t.turns)))] % 4;
      if (turns == 0) {
        return;
      }
      const Rect frame = plan.frame();
      const std::int64_t height = turns % 2 == 0 ? plan.height() : plan.width();
      const std::int64_t width = turns % 2 == 0 ? plan.width() : plan.height();
      plan.warp(Matrix::shift(static_cast<double>(width) / 2, static_cast<double>(height) / 2) *
                    Matrix::rotation(-90 * static_cast<double>(turns)) *
                    Matrix::shift(-frame.right / 2, -frame.bottom / 2),
                height, width, {}, {});
    };
  }
};

template struct Registered<transforms::RandomRotate90>;

}  // namespace dlcache
