#pragma once

#include <utility>

#include "augment/traits.hpp"
#include "base/arrays.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::ToDtype> {
  using T = transforms::ToDtype;
  static constexpr const char* kName = "ToDtype";

  static void walk(Members& members, T& t) {
    members.required("dtype", t.dtype);
    members("scale", t.scale);
  }

  static void check(T& t) {
    if (t.dtype == DType::float64 || (!is_floating(t.dtype) && t.dtype != DType::uint8)) {
      reject("dtype must be float32, float16 or bfloat16, not {}", name_of(t.dtype));
    }
  }

  static void bind(const T& t, BindContext& context) {
    context.require_unconditional();
    for (ImageState* image : context.images()) {
      cast(t, *image);
    }
  }

 private:
  static void cast(const T& t, ImageState& pixels) {
    const DType from = std::exchange(pixels.dtype, t.dtype);
    // torchvision's configurations cast to uint8 what is uint8 already.
    if (t.dtype == DType::uint8 && from != DType::uint8) {
      reject("{} images cannot be cast to uint8", name_of(from));
    }
    if (t.scale && is_floating(t.dtype) && !is_floating(from)) {
      for (double& scale : pixels.scale) {
        scale /= full_scale(from);
      }
    }
  }
};

}  // namespace dlcache
