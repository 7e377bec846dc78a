// Pixels of any dtype as doubles, the plain way.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>

#include "kernels/pixels.hpp"

namespace dlcache::test {

inline double from_float16(std::uint16_t bits) {
  const int exponent = (bits >> 10U) % 32;
  const int fraction = bits % 1024;
  double size = std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  if (exponent == 31) {
    size = fraction == 0 ? std::numeric_limits<double>::infinity() : std::nan("");
  }
  return bits >= 0x8000 ? -size : size;
}

inline double element(DType dtype, std::span<const std::byte> bytes, std::size_t i) {
  const auto load = [&]<typename T>(T value) {
    std::memcpy(&value, &bytes[i * sizeof(T)], sizeof(T));
    return value;
  };
  if (dtype == DType::float16) {
    return from_float16(load(std::uint16_t{}));
  }
  if (dtype == DType::bfloat16) {
    return std::bit_cast<float>(std::uint32_t{load(std::uint16_t{})} << 16U);
  }
  double value = 0;
  with_pixel_type(dtype, [&](auto type) { value = load(type); });
  return value;
}

/// The nearest value of `dtype`, with ties to even.
inline double round_to(DType dtype, double value) {
  if (dtype == DType::float32 || !std::isfinite(value)) {
    return static_cast<float>(value);
  }
  if (dtype != DType::float16 && dtype != DType::bfloat16) {
    return std::nearbyint(value);
  }
  const bool half = dtype == DType::float16;
  const int step = std::max(std::ilogb(value), half ? -14 : -126) - (half ? 10 : 7);
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(value, -step)), step);
  return std::abs(rounded) < (half ? 0x1p16 : 0x1p128)
             ? rounded
             : std::copysign(std::numeric_limits<double>::infinity(), value);
}

/// Where element `i` of an H×W×C image lies in a target.
inline std::size_t place_of(std::size_t i, std::size_t pixels, std::size_t channels, bool planar) {
  return planar ? (i % channels * pixels) + (i / channels) : i;
}

}  // namespace dlcache::test
