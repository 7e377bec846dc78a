#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::ScaleJitter> {
  using T = transforms::ScaleJitter;
  static constexpr const char* kName = "ScaleJitter";
  static constexpr const char* kDoc = R"(
Scales by the factor that fits the image into `target_size`, times a draw from `scale_range`.

As in torchvision, `target_size` is a width and then a height.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("target_size", t.target_size);
    parameters.optional("scale_range", t.scale_range);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("antialias", t.antialias);
  }

  static void check(T& t) {
    check_size(t.target_size);
    check_interval(t.scale_range, 1e-3, 1e3, "scale_range");
    check_filter(t.interpolation, t.antialias);
  }

  static auto bind(const T& t, BindContext& context) {
    context.move_pixels();
    return [t](BranchPlan& plan, Random random) {
      const double fit = std::min(real(t.target_size[1]) / real(plan.height()),
                                  real(t.target_size[0]) / real(plan.width()));
      plan.rescale(fit * draw_from(t.scale_range, random), t.interpolation, t.antialias);
    };
  }
};

template struct Registered<transforms::ScaleJitter>;

}  // namespace dlcache
