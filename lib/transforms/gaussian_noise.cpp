#include <cmath>

#include "base/arrays.hpp"
#include "base/pixel_types.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::GaussianNoise> {
  using T = transforms::GaussianNoise;
  static constexpr const char* kName = "GaussianNoise";
  static constexpr const char* kDoc = R"(
Adds Gaussian noise to images.

`mean` and `sigma` are fractions of the dtype's maximum, so `sigma=0.1` is 25.5 levels of a
uint8 image. For float images they are in the image's own units. It must come before
`Normalize`.

It matches torchvision's `GaussianNoise`, but has no `clip` parameter. Images that are stored as
integers are always clipped, and float images never are.

Args:
    mean: The mean of the noise. For integer images it is from -1 to 1.
    sigma: The standard deviation of the noise, as one number or a `(min, max)` range. For
        integer images it is from 0 to 1. With a range, the variance is drawn uniformly.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("mean", t.mean);
    parameters.optional("sigma", t.sigma);
  }

  static void check(T& t) {
    check_between(t.mean, -1e9, 1e9, "mean");
    t.sigma.resize(t.sigma.size() == 1 ? 2 : t.sigma.size(), t.sigma.empty() ? 0 : t.sigma[0]);
    check_interval(t.sigma, 0, 1e9, "sigma");
  }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(false);
    for (const ImageFormat* image : context.images()) {
      if (!is_floating(image->field->dtype) && (t.sigma[1] > 1 || std::abs(t.mean) > 1)) {
        reject(
            "mean and sigma are fractions of the dtype's maximum, so they can be at most 1. Divide "
            "your values by {}",
            full_scale(image->field->dtype));
      }
    }
    return [t](BranchPlan& plan, Random random) {
      const double sigma =
          std::sqrt(random.uniform(t.sigma[0] * t.sigma[0], t.sigma[1] * t.sigma[1]));
      for (ImagePlan& image : plan.images) {
        const double unit = full_scale(image.dtype());
        if (image.is_image()) {
          plan.add(image, ops::AddNoise{static_cast<float>(t.mean * unit),
                                        static_cast<float>(sigma * unit), random.bits()});
        }
      }
    };
  }
};

template struct Registered<transforms::GaussianNoise>;

}  // namespace dlcache
