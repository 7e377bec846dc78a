#pragma once

#include <cmath>

#include "augment/traits.hpp"
#include "kernels/noise.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::GaussianNoise> {
  using T = transforms::GaussianNoise;
  static constexpr const char* kName = "GaussianNoise";

  static void walk(Members& members, T& t) {
    members("mean", t.mean);
    members("sigma", t.sigma);
  }

  static void check(T& t) {
    check_between(t.mean, -1e9, 1e9, "mean");
    t.sigma.resize(t.sigma.size() == 1 ? 2 : t.sigma.size(), t.sigma.empty() ? 0 : t.sigma[0]);
    check_interval(t.sigma, 0, 1e9, "sigma");
  }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(false);
    for (const ImageState* image : context.images()) {
      if (!is_floating(image->field->dtype) && (t.sigma[1] > 1 || std::abs(t.mean) > 1)) {
        reject("mean and sigma are shares of the full range, so at most 1. Divide levels by {}",
               full_scale(image->field->dtype));
      }
    }
    return [t](Plan& plan, Random random) {
      const double sigma =
          std::sqrt(random.uniform(t.sigma[0] * t.sigma[0], t.sigma[1] * t.sigma[1]));
      for (Plan::Entry& part : plan.parts) {
        const double unit = full_scale(part.image.dtype());
        if (!part.is_mask) {
          part.image.add({Effect::Reach::place, [mean = t.mean * unit, spread = sigma * unit,
                                                 seed = random.bits()](Surface& image) {
                            add_noise(image.canvas(), static_cast<float>(mean),
                                      static_cast<float>(spread), seed);
                          }});
        }
      }
    };
  }
};

}  // namespace dlcache
