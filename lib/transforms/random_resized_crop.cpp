#include <algorithm>
#include <cmath>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomResizedCrop> {
  using T = transforms::RandomResizedCrop;
  static constexpr const char* kName = "RandomResizedCrop";
  static constexpr const char* kDoc = R"(
Crops a region of random area and aspect ratio, and resizes it to a fixed size.

If ten random regions fail to fit in the image, it takes the largest central region whose aspect
ratio is within `ratio`. It matches torchvision's `RandomResizedCrop`.

Args:
    size: The `(height, width)` of the output in pixels, or one number for a square. Each is
        from 1 to 65535.
    scale: The `(min, max)` range of the region's area, as a fraction of the image's area. The
        minimum can be 0, but the maximum must be positive.
    ratio: The `(min, max)` range of the region's width divided by its height. Both must be
        positive.
    interpolation: `"nearest"`, `"nearest-exact"`, `"bilinear"`, `"bicubic"` or `"lanczos"`, or
        the same `InterpolationMode`. `"random"` chooses bilinear or bicubic with equal
        probability, as in timm.
    antialias: If True, shrinking an image averages over all of its pixels, which avoids
        aliasing. `"lanczos"` requires it.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("size", t.size);
    parameters.optional("scale", t.scale);
    parameters.optional("ratio", t.ratio);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("antialias", t.antialias);
  }

  static void check(T& t) {
    check_size(t.size);
    check_finite(t.scale, "scale");
    check_finite(t.ratio, "ratio");
    if (t.scale[0] < 0 || t.scale[0] > t.scale[1] || t.scale[1] == 0) {
      reject("scale must be a (min, max) range with 0 <= min <= max and max > 0");
    }
    if (t.ratio[0] <= 0 || t.ratio[0] > t.ratio[1]) {
      reject("ratio must be a (min, max) range with 0 < min <= max");
    }
    check_filter(t.interpolation, t.antialias, true);
  }

  static auto bind(const T& t, BindContext& context) {
    context.move_pixels();
    return [t](BranchPlan& plan, Random random) {
      crop(t, plan, random);
      plan.resize(t.size[0], t.size[1], draw_filter(t.interpolation, random), t.antialias);
    };
  }

 private:
  static void crop(const T& t, BranchPlan& plan, Random& random) {
    const auto height = static_cast<double>(plan.height());
    const auto width = static_cast<double>(plan.width());
    for (int attempt = 0; attempt < 10; ++attempt) {
      const double area = height * width * random.uniform(t.scale[0], t.scale[1]);
      const double ratio = draw_log_uniform(t.ratio, random);
      const double rows = std::rint(std::sqrt(area / ratio));
      const double columns = std::rint(std::sqrt(area * ratio));
      if (rows >= 1 && rows <= height && columns >= 1 && columns <= width) {
        const std::int64_t top = random.below(std::llrint(height - rows) + 1);
        const std::int64_t left = random.below(std::llrint(width - columns) + 1);
        plan.crop(top, left, std::llrint(rows), std::llrint(columns));
        return;
      }
    }
    // Nothing fitted: the largest central crop whose ratio is in range.
    const std::int64_t rows = std::llrint(std::clamp(width / t.ratio[0], 1.0, height));
    const std::int64_t columns = std::llrint(std::clamp(height * t.ratio[1], 1.0, width));
    plan.crop((plan.height() - rows) / 2, (plan.width() - columns) / 2, rows, columns);
  }
};

template struct Registered<transforms::RandomResizedCrop>;

}  // namespace dlcache
