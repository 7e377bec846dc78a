#include "base/arrays.hpp"
#include "base/pixel_types.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::ToDtype> {
  using T = transforms::ToDtype;
  static constexpr const char* kName = "ToDtype";
  static constexpr const char* kDoc = R"(
Converts images to a floating-point dtype, and can convert masks to int64.

It matches torchvision's `ToDtype` for these dtypes. Dense fields are not converted. It cannot
be inside `RandomApply` or `RandomChoice`.

Args:
    dtype: float32, float16 or bfloat16, as a name, a NumPy dtype or a torch dtype. bfloat16
        needs `dlcache.torch.DataLoader`, because NumPy does not have it. uint8 is accepted only
        for images that are already uint8. You can also pass torchvision's dict, such as
        `{tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64}`, which sets
        `mask_dtype` too.
    scale: If True, integer images are divided by the maximum of their dtype, such as 255 for
        uint8.
    mask_dtype: int64, which `cross_entropy` expects, or None to keep the dtype of masks.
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
             t.dtype == DType::int64 ? ". To convert masks, use mask_dtype" : "");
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
      reject("{} images cannot be converted to uint8", name_of(from));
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
