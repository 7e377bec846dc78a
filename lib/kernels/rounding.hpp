// Converts a computed value to one that an image can hold.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace dlcache {

/// For an integer T, this clips to its range and rounds, ties to even, in a way that vectorises.
template <typename T>
T to_pixel(float value) {
  if constexpr (std::is_integral_v<T>) {
    constexpr float kNoFraction = 0x1.8p23F;
    value = std::max(float{std::numeric_limits<T>::min()}, value);
    value = std::min(float{std::numeric_limits<T>::max()}, value);
    return static_cast<T>(static_cast<std::int32_t>((value + kNoFraction) - kNoFraction));
  } else {
    return value;
  }
}

}  // namespace dlcache
