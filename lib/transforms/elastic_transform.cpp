#include <cmath>
#include <numbers>

#include "transforms/smooth_noise.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct Names<transforms::ElasticMethod> {
  static constexpr std::array kAll = {"torchvision", "albumentations"};
};

template <>
struct TransformTraits<transforms::ElasticTransform> {
  using T = transforms::ElasticTransform;
  static constexpr const char* kName = "ElasticTransform";
  static constexpr const char* kDoc = R"(
Displaces each pixel by a smooth random field.

The outlines of boxes and polygons bend with the image, and polygons gain vertices. No matrix
can describe this transform, so it cannot be used in a loader with `matrix=True`.

It matches torchvision's `ElasticTransform`, with two differences. The noise is drawn on a
coarser grid, with the same covariance. The displacement is as strong at the edges as elsewhere,
whereas in torchvision and Albumentations it is stronger there.

Args:
    alpha: The factor that multiplies the displacements, from 0 to 100000. It is one number or
        an `(x, y)` pair.
    sigma: The standard deviation of the Gaussian that smooths the displacements, in pixels,
        from 0 to 100000. It is one number or an `(x, y)` pair.
    interpolation: `"nearest"` or `"bilinear"`, or the same `InterpolationMode`.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. torchvision's dict form sets `mask_fill` too.
    method: `"torchvision"` or `"albumentations"`. The two libraries scale their noise
        differently, and this selects whose meaning `alpha` has. The transform is always applied
        with either, so use `RandomApply` in place of Albumentations' `p`.
    mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
        mask is loaded and you set a `fill` other than 0, you must set this too.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("alpha", t.alpha);
    parameters.optional("sigma", t.sigma);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("fill", t.fill);
    parameters.keyword_only();
    parameters.optional("method", t.method);
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    for (const auto& [values, name] :
         {std::pair(&t.alpha, "alpha"), std::pair(&t.sigma, "sigma")}) {
      if (values->empty() || values->size() > 2) {
        reject("{} must be one number, or one for x and one for y", name);
      }
      *values = {values->front(), values->back()};
      check_between(values->front(), 0, 1e5, name);
      check_between(values->back(), 0, 1e5, name);
    }
    check_mesh_filter(t.interpolation);
    check_finite(t.fill, "fill");
  }

  static auto bind(const T& t, BindContext& context) {
    context.bends = true;
    return [t, fills = context.move_pixels(t.fill, t.mask_fill),
            bilinear = check_mesh_filter(t.interpolation)](BranchPlan& plan, Random random) {
      const NoiseAxis across(plan.width(), t.sigma[0]);
      const NoiseAxis down(plan.height(), t.sigma[1]);
      const double unit =
          white_deviation(t.method, plan.frame().area()) * across.damping() * down.damping();
      plan.bend({across.lines(), down.lines(),
                 draw_smooth_noise(across, down, unit * t.alpha[0], random.branch(0)),
                 draw_smooth_noise(across, down, unit * t.alpha[1], random.branch(1))},
                bilinear, fills);
    };
  }

 private:
  /// Returns the deviation in pixels of the noise before it is smoothed, for an alpha of 1.
  static double white_deviation(transforms::ElasticMethod method, double pixels) {
    if (method == transforms::ElasticMethod::torchvision) {
      return 1 / std::sqrt(12.0);  // It is uniform, and reaches half a pixel either way.
    }
    // It is normal, and is divided by the largest size of two values for each pixel. This is the
    // usual approximation of that maximum's mean.
    const double logarithm = std::log(4 * pixels);
    const double root = std::sqrt(2 * logarithm);
    return 1 / (root +
                ((std::numbers::egamma - (std::log(4 * std::numbers::pi * logarithm) / 2)) / root));
  }
};

template struct Registered<transforms::ElasticTransform>;

}  // namespace dlcache
