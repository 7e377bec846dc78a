// Images whose residuals have every width, for the tests of the packed codec.
#pragma once

#include <cstring>

#include "support/values.hpp"

namespace dlcache::test {

/// Returns an 8- or 16-bit image or mask. Each value is a random step from the one above it. The
/// steps' size and lean change every few values, and about one patch in six is flat.
inline Array texture(DType dtype, const Shape& shape, Random& random) {
  const Array image = make_array(dtype, shape);
  const std::size_t element = size_of(dtype);
  const std::int64_t channels = shape.size() > 2 ? shape[2] : 1;
  const std::int64_t row = shape[1] * channels;
  const std::uint64_t key = random.bits();
  std::vector<std::uint16_t> values(static_cast<std::size_t>(shape[0] * row));
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    const auto y = static_cast<std::uint64_t>(i / row);
    const auto x = static_cast<std::uint64_t>(i % row / channels);
    Random group{key, y, x / 8};
    const std::int64_t reach = std::int64_t{1}
                               << group.below(1 + group.below(8 * std::int64_t(element) + 1));
    const std::int64_t step = random.below(reach) - group.below(reach);
    const auto at = static_cast<std::size_t>(i);
    const std::int64_t above = i < row ? 100 : values[at - static_cast<std::size_t>(row)];
    const bool flat = Random{key, y / 16, x / 32}.below(6) == 0;
    values[at] = static_cast<std::uint16_t>(flat ? 7 * (i % channels) : above + step);
    std::memcpy(&bytes_in(image)[at * element], &values[at], element);
  }
  return image;
}

}  // namespace dlcache::test
