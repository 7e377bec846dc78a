#include <algorithm>
#include <cmath>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::ResizeKeepRatio> {
  using T = transforms::ResizeKeepRatio;
  static constexpr const char* kName = "ResizeKeepRatio";
  static constexpr const char* kDoc = R"(
timm's resize, which covers `size` if `longest` is 0 and fits inside it if `longest` is 1.

The scale and the aspect ratio then change at random, with the given probabilities and ranges.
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
      const auto side = [&](std::int64_t old, double factor) {
        return std::llrint(std::max(real(old) * factor / ratio, 1.0));
      };
      plan.resize(side(plan.height(), scale / stretch), side(plan.width(), scale * stretch),
                  draw_filter(t.interpolation, random), true);
    };
  }
};

template struct Registered<transforms::ResizeKeepRatio>;

}  // namespace dlcache
