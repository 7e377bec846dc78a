#include "base/arrays.hpp"
#include "base/pixel_types.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::ToDtype> {
  using T = transforms::ToDtype;
  static constexpr const char* kName = "ToDtype";
  static constexpr const char* kDoc = R"(
Casts images to float32, float16 or bfloat16, given as a name or a NumPy or torch dtype.

`scale` divides integers by their type's largest value. `mask_dtype` casts masks to int64.
`dtype` may also be torchvision's dict, which gives both.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("dtype", t.dtype, "Any");
    parameters.optional("scale", t.scale);
    parameters.keyword_only();
    parameters.optional("mask_dtype", t.mask_dtype, "Any");
  }

  static void check(T& t) {
    if (t.dtype == DType::float64 || (!is_floating(t.dtype) && t.dtype != DType::uint8)) {
      reject("dtype must be float32, float16 or bfloat16, not {}{}", name_of(t.dtype),
             t.dtype == DType::int64 ? ". Masks are cast with mask_dtype" : "");
    }
    if (t.mask_dtype && t.mask_dtype != DType::int64) {
      reject("mask_dtype must be int64 or None, not {}", name_of(*t.mask_dtype));
    }
  }

  static void bind(const T& t, BindContext& context) {
    context.require_unconditional();
    for (ImageFormat* image : context.images()) {
      cast(t, *image);
    }
    for (ImageFormat& format : context.formats) {
      if (format.field->kind == Kind::mask) {
        format.dtype = t.mask_dtype.value_or(format.dtype);
      }
    }
  }

 private:
  static void cast(const T& t, ImageFormat& pixels) {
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

template struct Registered<transforms::ToDtype>;

}  // namespace dlcache
