#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::ResizeBatch> {
  using T = transforms::ResizeBatch;
  static constexpr const char* kName = "ResizeBatch";
  static constexpr const char* kDoc = R"(
Resizes all samples of a batch to one of `sizes`, which is drawn once for the batch.

Each size is a square's side, or a height and a width.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("sizes", t.sizes, "Sequence[int | Sequence[int]]");
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("antialias", t.antialias);
  }

  static void check(T& t) {
    if (t.sizes.empty()) {
      reject("sizes must be one or more sizes");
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
