#include <algorithm>
#include <cmath>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct Names<transforms::ResizeMethod> {
  static constexpr std::array kAll = {"timm", "albumentations"};
};

template <>
struct TransformTraits<transforms::ResizeKeepRatio> {
  using T = transforms::ResizeKeepRatio;
  static constexpr const char* kName = "ResizeKeepRatio";
  static constexpr const char* kDoc = R"(
Resizes the sample to cover a size or to fit inside it, keeping the aspect ratio.

It can also vary the scale and the aspect ratio at random. It matches timm's `ResizeKeepRatio`.

Args:
    size: The `(height, width)` to cover or fit inside, in pixels, or one number for a square.
        Each is from 1 to 65535.
    longest: With 0, the image covers `size`. With 1, it fits inside `size`. A value in between
        interpolates between the two.
    interpolation: `"nearest"`, `"nearest-exact"`, `"bilinear"`, `"bicubic"` or `"lanczos"`, or
        the same `InterpolationMode`. `"random"` chooses bilinear or bicubic with equal
        probability, as in timm.
    random_scale_prob: The probability of changing the scale at random, from 0 to 1.
    random_scale_range: The `(min, max)` range of the factor that multiplies both sides, within
        0.001 to 1000.
    random_scale_area: If True, both sides are instead divided by the square root of that
        factor, as in `RandomResizedCrop`.
    random_aspect_prob: The probability of changing the aspect ratio at random, from 0 to 1.
    random_aspect_range: The `(min, max)` range of the factor that multiplies the ratio of width
        to height, within 0.001 to 1000.
    method: `"timm"`, or `"albumentations"` to match that library's `SmallestMaxSize` (with
        `longest=0`) and `LongestMaxSize` (with `longest=1`). Those do not antialias, and can
        round a side that falls halfway between two lengths the other way.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("size", t.size);
    parameters.optional("longest", t.longest);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("random_scale_prob", t.random_scale_prob);
    parameters.optional("random_scale_range", t.random_scale_range);
    parameters.optional("random_scale_area", t.random_scale_area);
    parameters.optional("random_aspect_prob", t.random_aspect_prob);
    parameters.optional("random_aspect_range", t.random_aspect_range);
    parameters.keyword_only();
    parameters.optional("method", t.method);
  }

  static void check(T& t) {
    check_size(t.size);
    check_between(t.longest, 0, 1, "longest");
    check_between(t.random_scale_prob, 0, 1, "random_scale_prob");
    check_between(t.random_aspect_prob, 0, 1, "random_aspect_prob");
    check_interval(t.random_scale_range, 1e-3, 1e3, "random_scale_range");
    check_interval(t.random_aspect_range, 1e-3, 1e3, "random_aspect_range");
  }

  static SampleStep bind(const T& t, BindContext& context) {
    context.move_pixels();
    context.is_random |= t.random_scale_prob > 0 || t.random_aspect_prob > 0 ||
                         t.interpolation == transforms::Interpolation::random;
    return [t](BranchPlan& plan, Random random, const PartnerSampler& /*partner*/) {
      const auto [low, high] = std::minmax(
          {real(plan.height()) / real(t.size[0]), real(plan.width()) / real(t.size[1])});
      const double ratio = (high * t.longest) + (low * (1 - t.longest));
      double scale =
          random.uniform() < t.random_scale_prob ? draw_from(t.random_scale_range, random) : 1;
      scale = t.random_scale_area ? 1 / std::sqrt(scale) : scale;
      const double stretch = random.uniform() < t.random_aspect_prob
                                 ? std::sqrt(draw_log_uniform(t.random_aspect_range, random))
                                 : 1;
      // The two libraries' formulas differ in the last bit, which decides how a half is rounded.
      const bool is_timms = t.method == transforms::ResizeMethod::timm;
      const auto [least, most] = std::minmax(
          {real(t.size[0]) / real(plan.height()), real(t.size[1]) / real(plan.width())});
      const double zoom = (least * t.longest) + (most * (1 - t.longest));
      const auto side = [&](std::int64_t old, double factor) {
        const double length = real(old) * factor;
        return std::llrint(std::max(is_timms ? length / ratio : length * zoom, 1.0));
      };
      plan.resize(side(plan.height(), scale / stretch), side(plan.width(), scale * stretch),
                  draw_filter(t.interpolation, random), is_timms);
    };
  }
};

template struct Registered<transforms::ResizeKeepRatio>;

}  // namespace dlcache
