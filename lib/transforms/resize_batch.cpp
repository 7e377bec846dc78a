#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::ResizeBatch> {
  using T = transforms::ResizeBatch;
  static constexpr const char* kName = "ResizeBatch";
  static constexpr const char* kDoc = R"(
Resizes all samples of a batch to one size, chosen at random for each batch.

Use it for multi-scale training. It cannot be inside `RandomApply` or `RandomChoice`.

Args:
    sizes: The sizes to choose from, with equal probability. Each is a `(height, width)` pair in
        pixels, or one number for a square. A side is from 1 to 65535.
    interpolation: `"nearest"`, `"nearest-exact"`, `"bilinear"`, `"bicubic"` or `"lanczos"`, or
        the same `InterpolationMode`.
    antialias: If True, shrinking an image averages over all of its pixels, which avoids
        aliasing. `"lanczos"` requires it.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("sizes", t.sizes, "Sequence[int | Sequence[int]]");
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("antialias", t.antialias);
  }

  static void check(T& t) {
    if (t.sizes.empty()) {
      reject("sizes must contain at least one size");
    }
    for (transforms::Size& size : t.sizes) {
      check_size(size);
    }
    check_filter(t.interpolation, t.antialias);
  }

  static void bind(const T& t, BindContext& context) {
    context.move_pixels();
    context.is_random |= t.sizes.size() > 1;
    context.add_batch_step([t](std::span<SamplePlan> plans, std::size_t branch, Random random) {
      const transforms::Size& size = draw_one_of(t.sizes, random);
      for (const SamplePlan& plan : plans) {
        plan.branches[branch].resize(size[0], size[1], t.interpolation, t.antialias);
      }
    });
  }
};

template struct Registered<transforms::ResizeBatch>;

}  // namespace dlcache
