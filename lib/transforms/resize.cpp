#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::Resize> {
  using T = transforms::Resize;
  static constexpr const char* kName = "Resize";
  static constexpr const char* kDoc = R"(
Resizes the sample to a fixed size, or to a fixed short side.

It matches torchvision's `Resize`.

Args:
    size: A `(height, width)` pair in pixels, or one number for the length of the short side,
        which keeps the aspect ratio. Each is from 1 to 65535. With None, the long side is set
        to `max_size`.
    interpolation: `"nearest"`, `"nearest-exact"`, `"bilinear"`, `"bicubic"` or `"lanczos"`, or
        the same `InterpolationMode`.
    max_size: The maximum length of the long side in pixels, or None for no limit. The short
        side shrinks below `size` if necessary. It must be larger than `size`, and cannot be
        combined with a `(height, width)` pair.
    antialias: If True, shrinking an image averages over all of its pixels, which avoids
        aliasing. `"lanczos"` requires it.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("size", t.size, "int | Sequence[int] | None");
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("max_size", t.max_size);
    parameters.optional("antialias", t.antialias);
  }

  static void check(T& t) {
    if (t.size.size() > 2 || (t.size.empty() && !t.max_size)) {
      reject(
          "size must be the length of the short side or a (height, width) pair. It can be None "
          "only if max_size is set");
    }
    for (const std::int64_t side : t.size) {
      check_side(side, "size");
    }
    if (t.max_size) {
      check_side(*t.max_size, "max_size");
      if (t.size.size() == 2 || (t.size.size() == 1 && *t.max_size <= t.size[0])) {
        reject(
            "max_size must be larger than size, and cannot be used if size is a (height, width) "
            "pair");
      }
    }
    check_filter(t.interpolation, t.antialias);
  }

  static auto bind(const T& t, BindContext& context) {
    context.move_pixels();
    return [t](BranchPlan& plan) { resize(t, plan); };
  }

 private:
  static void resize(const T& t, BranchPlan& plan) {
    if (t.size.size() == 2) {
      plan.resize(t.size[0], t.size[1], t.interpolation, t.antialias);
      return;
    }
    std::int64_t small = std::min(plan.height(), plan.width());
    std::int64_t large = std::max(plan.height(), plan.width());
    if (!t.size.empty()) {
      large = t.size[0] * large / small;
      small = t.size[0];
    }
    if (t.max_size && (t.size.empty() || large > *t.max_size)) {
      small = std::max<std::int64_t>(*t.max_size * small / large, 1);
      large = *t.max_size;
    }
    const bool upright = plan.width() <= plan.height();
    plan.resize(upright ? large : small, upright ? small : large, t.interpolation, t.antialias);
  }
};

template struct Registered<transforms::Resize>;

}  // namespace dlcache
