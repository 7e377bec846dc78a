// A Band is a few rows of scratch that stay in the processor's cache between a kernel's stages.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/pixels.hpp"

namespace dlcache {

inline constexpr std::size_t kBandRows = 8;

/// A Band borrows `memory`. Each row is padded, so whole vectors may be accessed past its end.
struct Band {
  std::uint8_t* data;
  /// The stride is an odd number of cache lines, so that rows use different cache sets.
  std::size_t stride;

  Band(std::vector<std::uint8_t>& memory, std::size_t row_bytes, std::size_t rows = kBandRows)
      : stride(((row_bytes + 127) / 64 * 64) | 64U) {
    memory.resize(std::max(memory.size(), (stride * rows) + 128));
    data = memory.data() + (-reinterpret_cast<std::uintptr_t>(memory.data()) % 64);
  }

  template <typename T>
  [[nodiscard]] T* row(std::size_t y) const {
    return reinterpret_cast<T*>(data + (y * stride));
  }

  /// Returns the band's top left corner, as pixels with the dtype and channels of `like`.
  [[nodiscard]] PixelView view(const PixelView& like, std::size_t height, std::size_t width) const {
    return {row<std::byte>(0),
            like.dtype,
            static_cast<std::int64_t>(height),
            static_cast<std::int64_t>(width),
            like.channels,
            static_cast<std::int64_t>(stride)};
  }
};

}  // namespace dlcache
