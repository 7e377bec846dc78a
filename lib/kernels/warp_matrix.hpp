// The warps share this arithmetic on their matrices.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace dlcache {

/// A 3×3 matrix by rows.
using WarpMatrix = std::array<double, 9>;

/// Returns the same mapping from a target pixel's indices, to coordinates whose floor is the
/// nearest pixel or, if `bilinear`, the first of the two that it lies between.
inline WarpMatrix to_taps(WarpMatrix m, bool bilinear) {
  for (std::size_t at = 0; at < 9; at += 3) {
    m[at + 2] += (m[at] + m[at + 1]) / 2;
  }
  for (std::size_t at = 0; bilinear && at < 6; ++at) {
    m[at] -= m[6 + (at % 3)] / 2;
  }
  return m;
}

/// Returns the homogeneous coordinates that a pixel maps to.
inline std::array<double, 3> multiply(const WarpMatrix& m, std::int64_t column, std::int64_t row) {
  const auto x = static_cast<double>(column);
  const auto y = static_cast<double>(row);
  return {(m[0] * x) + (m[1] * y) + m[2], (m[3] * x) + (m[4] * y) + m[5],
          (m[6] * x) + (m[7] * y) + m[8]};
}

}  // namespace dlcache
