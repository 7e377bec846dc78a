#include <cmath>

#include "base/arrays.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomErasing> {
  using T = transforms::RandomErasing;
  static constexpr const char* kName = "RandomErasing";
  static constexpr const char* kDoc = R"(
Overwrites a random rectangle of an image with a value or noise, with probability `p`.

Masks, boxes and keypoints do not change. It matches torchvision's `RandomErasing`. The
parameters `count` and `per_pixel` add the options of timm's version.

Noise is rounded and clipped to the stored dtype, unless this transform comes after `ToDtype`
and no later transform changes or moves pixels.

Args:
    p: The probability of applying the transform, from 0 to 1.
    scale: The `(min, max)` range of the erased area, as a fraction of the image's area, within
        0 to 1.
    ratio: The `(min, max)` range of the rectangle's height divided by its width, within 1e-6 to
        1e6.
    value: One number, one number for each channel, or `"random"` for standard normal noise. It
        is in the units that the images have at this point in the list.
    inplace: Accepted for compatibility with torchvision. It has no effect.
    count: The number of rectangles, or a `(min, max)` range to draw it from, within 1 to 64.
        The erased area is divided among them.
    per_pixel: If True, noise is drawn for every pixel. If False, each rectangle gets one random
        colour.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("p", t.p);
    parameters.optional("scale", t.scale);
    parameters.optional("ratio", t.ratio);
    Json value = t.value ? Json(*t.value) : Json("random");
    parameters.optional("value", value, "float | Sequence[float] | str");
    read_json(value == "random" ? Json() : value, "value", t.value);
    parameters.ignore_inplace();
    parameters.keyword_only();
    parameters.optional("count", t.count);
    parameters.optional("per_pixel", t.per_pixel);
  }

  static void check(T& t) {
    check_probability(t.p);
    check_interval(t.scale, 0, 1, "scale");
    check_interval(t.ratio, 1e-6, 1e6, "ratio");
    check_finite(t.value.value_or(std::vector{0.0}), "value");
    if (t.count.empty() || t.count.size() > 2) {
      reject("count must be one number, or a (min, max) range");
    }
    t.count = {t.count.front(), t.count.back()};
    check_range(t.count[0], 1, 64, "count");
    check_range(t.count[1], t.count[0], 64, "count");
  }

  static auto bind(const T& t, BindContext& context) {
    context.needs_one_size = true;
    std::vector<ops::Erase> paints;
    for (ImageFormat* image : context.images()) {
      paints.push_back(paint_for(t, *image));
      image->has_unclipped_values |= paints.back().unclipped && t.p > 0;
    }
    return [t, paints](BranchPlan& plan, Random random) {
      if (random.uniform() >= t.p) {
        return;
      }
      const std::int64_t count =
          t.count[0] == t.count[1] ? t.count[0] : draw_between(t.count[0], t.count[1], random);
      for (std::int64_t i = 0; i < count; ++i) {
        if (const auto patch = draw_patch(t, plan, count, random)) {
          paint(t, paints, *patch, plan, random);
        }
      }
    };
  }

 private:
  /// Returns the value, or the noise's mean and deviation, in the image's stored units.
  static ops::Erase paint_for(const T& t, const ImageFormat& image) {
    ops::Erase op;
    op.unclipped = !t.value && is_floating(image.dtype);
    if (t.value) {
      op.fill = image.stored(*t.value, "value");
      return op;
    }
    for (std::size_t c = 0; c < image.scale.size(); ++c) {
      op.fill.push_back(static_cast<float>(-image.bias[c] / image.scale[c]));
      op.sigma.push_back(static_cast<float>(std::abs(1 / image.scale[c])));
    }
    return op;
  }

  static void paint(const T& t, std::span<const ops::Erase> paints, std::pair<Slice, Slice> patch,
                    BranchPlan& plan, Random& random) {
    for (std::size_t number = 0; ImagePlan& image : plan.images) {
      if (!image.is_image()) {
        continue;
      }
      ops::Erase op = paints[number++];
      op.rows = at_scale_of(image, patch.first);
      op.columns = at_scale_of(image, patch.second);
      op.seed = random.bits();
      if (!t.per_pixel) {
        for (std::size_t c = 0; c < op.sigma.size(); ++c) {
          op.fill[c] += op.sigma[c] * static_cast<float>(draw_normal(random));
        }
        op.sigma.clear();
      }
      plan.add(image, op);
    }
  }

  static std::optional<std::pair<Slice, Slice>> draw_patch(const T& t, const BranchPlan& plan,
                                                           std::int64_t count, Random& random) {
    for (int attempt = 0; attempt < 10; ++attempt) {
      const double area = plan.frame().area() * draw_from(t.scale, random) / real(count);
      const double ratio = draw_log_uniform(t.ratio, random);
      const std::int64_t rows = std::llrint(std::sqrt(area * ratio));
      const std::int64_t columns = std::llrint(std::sqrt(area / ratio));
      if (rows < plan.height() && columns < plan.width()) {
        const std::int64_t top = random.below(plan.height() - rows + 1);
        const std::int64_t left = random.below(plan.width() - columns + 1);
        return rows * columns == 0
                   ? std::nullopt
                   : std::optional(std::pair(Slice{top, top + rows}, Slice{left, left + columns}));
      }
    }
    return std::nullopt;
  }
};

template struct Registered<transforms::RandomErasing>;

}  // namespace dlcache
