// A Canvas is a view of pixels that kernels change in place. It does not own them.
#pragma once

#include "kernels/pixels.hpp"

namespace dlcache {

/// As in a PixelView, rows have interleaved channels of uint8, uint16, int16 or float32.
struct Canvas {
  std::byte* data = nullptr;
  DType dtype = DType::uint8;
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 0;
  /// Rows start this many bytes apart.
  std::int64_t stride = 0;

  template <typename T>
  [[nodiscard]] T* row(std::int64_t y) const {
    return reinterpret_cast<T*>(data + (y * stride));
  }

  [[nodiscard]] PixelView view() const { return {data, dtype, height, width, channels, stride}; }

  [[nodiscard]] Canvas crop(Slice rows, Slice columns) const {
    const std::ptrdiff_t offset = view().crop(rows, columns).data - data;
    return {data + offset, dtype, rows.size(), columns.size(), channels, stride};
  }
};

}  // namespace dlcache
