#pragma once

#include <cmath>

#include "augment/rules.hpp"
#include "kernels/noise.hpp"

namespace dlcache {

template <>
struct Rules<transforms::GaussianNoise> {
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

  static auto bind(const T& t, Setting& setting) {
    setting.require_levels(false);
    for (const Raster* image : setting.images()) {
      if (!is_floating(image->field->dtype) && (t.sigma[1] > 1 || std::abs(t.mean) > 1)) {
        reject("mean and sigma are shares of the full range, so at most 1. Divide levels by {}",
               full_scale(image->field->dtype));
      }
    }
    return [t](Plan& plan, Random random) {
      const double sigma =
          std::sqrt(random.uniform(t.sigma[0] * t.sigma[0], t.sigma[1] * t.sigma[1]));
      for (Plan::Part& part : plan.parts) {
        const double unit = full_scale(part.picture.dtype());
        if (!part.is_mask) {
          part.picture.add({Effect::Reach::place, [mean = t.mean * unit, spread = sigma * unit,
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
