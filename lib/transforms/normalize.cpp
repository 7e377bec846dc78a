#include <algorithm>

#include "base/arrays.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::Normalize> {
  using T = transforms::Normalize;
  static constexpr const char* kName = "Normalize";
  static constexpr const char* kDoc = R"(
Normalises each channel of an image as `(value - mean) / std`.

The images must already be floating point, so put `ToDtype` before it. It matches torchvision's
`Normalize`. It cannot be inside `RandomApply` or `RandomChoice`.

Args:
    mean: One number, or one for each channel.
    std: One number, or one for each channel. None of them can be 0.
    inplace: Accepted for compatibility with torchvision. It has no effect.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("mean", t.mean);
    parameters.required("std", t.std);
    parameters.ignore_inplace();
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
    for (ImageFormat* image : context.images()) {
      normalize(t, *image);
    }
  }

 private:
  static void normalize(const T& t, ImageFormat& pixels) {
    if (!is_floating(pixels.dtype)) {
      reject(
          "the images are {}, but must be floating point. Put ToDtype(float32, scale=True) before "
          "this transform",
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

template struct Registered<transforms::Normalize>;

}  // namespace dlcache
