#pragma once

#include <algorithm>

#include "augment/traits.hpp"
#include "base/arrays.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::Normalize> {
  using T = transforms::Normalize;
  static constexpr const char* kName = "Normalize";

  static void walk(Members& members, T& t) {
    members.required("mean", t.mean);
    members.required("std", t.std);
  }

  static void check(T& t) {
    check_finite(t.mean, "mean");
    check_finite(t.std, "std");
    if (std::ranges::count(t.std, 0.0) > 0) {
      reject("std cannot be 0");
    }
  }

  static void bind(const T& t, BindContext& context) {
    context.require_unconditional();
    context.is_normalized = true;
    for (ImageState* image : context.images()) {
      normalize(t, *image);
    }
  }

 private:
  static void normalize(const T& t, ImageState& pixels) {
    if (!is_floating(pixels.dtype)) {
      reject("the images are {}. Put ToDtype(float32, scale=True) before it",
             name_of(pixels.dtype));
    }
    const std::vector<double> mean = pixels.per_channel(t.mean, "mean");
    const std::vector<double> deviation = pixels.per_channel(t.std, "std");
    for (std::size_t c = 0; c < mean.size(); ++c) {
      pixels.scale[c] /= deviation[c];
      pixels.bias[c] = (pixels.bias[c] - mean[c]) / deviation[c];
    }
  }
};

}  // namespace dlcache
