// Dispatches on the four dtypes that an image can be stored in: uint8, uint16, int16 and float32.
#pragma once

#include <limits>

#include "dlcache/array.hpp"

namespace dlcache {

/// Calls `body` with a value of the C++ type of an image dtype.
template <typename Body>
void with_pixel_type(DType dtype, const Body& body) {
  switch (dtype) {
    case DType::uint8:
      return body(std::uint8_t{});
    case DType::uint16:
      return body(std::uint16_t{});
    case DType::int16:
      return body(std::int16_t{});
    default:
      return body(float{});
  }
}

/// Returns the value of white: the largest value of an integer dtype, and otherwise 1.
inline double full_scale(DType dtype) {
  double largest = 1;
  with_pixel_type(dtype, [&]<typename T>(T /*type*/) {
    largest = std::is_integral_v<T> ? static_cast<double>(std::numeric_limits<T>::max()) : 1;
  });
  return largest;
}

}  // namespace dlcache
