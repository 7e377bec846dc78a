#include "base/arrays.hpp"

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "bindings.hpp"

namespace dlcache::python {
namespace {

nb::dlpack::dtype to_dlpack(DType dtype) {
  using enum nb::dlpack::dtype_code;
  // In the order of DType.
  constexpr std::array kCodes = {Bool, UInt,  Int, UInt,  Int,   UInt,    Int,    UInt,
                                 Int,  Float, Int, Float, Float, Complex, Complex};
  return {static_cast<std::uint8_t>(kCodes.at(static_cast<std::size_t>(dtype))),
          static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

}  // namespace

nb::object to_numpy(const Array& array, nb::object owner) {
  using Data = std::shared_ptr<std::byte>;
  if (owner.is_none()) {
    owner = nb::capsule(new Data(array.data),
                        [](void* held) noexcept { delete static_cast<Data*>(held); });
  }
  const std::vector<std::size_t> shape(array.shape.begin(), array.shape.end());
  return nb::ndarray<nb::numpy>(array.data.get(), shape.size(), shape.data(), owner,
                                array.strides.data(), to_dlpack(array.dtype))
      .cast();
}

ArrayView view_of(const InputArray& array) {
  for (std::uint8_t code = 0; code <= static_cast<std::uint8_t>(DType::complex128); ++code) {
    if (const auto dtype = static_cast<DType>(code); to_dlpack(dtype) == array.dtype()) {
      return {dtype,
              Shape(array.shape_ptr(), array.shape_ptr() + array.ndim()),
              {static_cast<const std::byte*>(array.data()), array.nbytes()}};
    }
  }
  reject("the array has a dtype that dlcache cannot store");
}

}  // namespace dlcache::python
