// The plain views that kernels work on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/pixel_types.hpp"

namespace dlcache {

/// Rows of interleaved channels.
struct PixelView {
  const std::byte* data = nullptr;
  DType dtype = DType::uint8;
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 0;
  /// Bytes from one row to the next.
  std::int64_t stride = 0;

  template <typename T>
  [[nodiscard]] const T* row(std::int64_t y) const {
    return reinterpret_cast<const T*>(data + (y * stride));
  }

  [[nodiscard]] std::int64_t pixel_bytes() const {
    return channels * static_cast<std::int64_t>(size_of(dtype));
  }

  /// Bytes from the start of the first row to the end of the last.
  [[nodiscard]] std::int64_t extent() const {
    return ((height - 1) * stride) + (width * pixel_bytes());
  }

  [[nodiscard]] PixelView crop(Slice rows, Slice columns) const {
    return {data + (rows.start * stride) + (columns.start * pixel_bytes()),
            dtype,
            rows.size(),
            columns.size(),
            channels,
            stride};
  }
};

/// An image to fill.
struct PixelTarget {
  std::byte* data = nullptr;
  DType dtype = DType::uint8;
  std::int64_t height = 0;
  /// C×H×W rather than H×W×C.
  bool planar = false;
  /// A floating-point target receives value × scale + bias, with one of each for every channel.
  /// Without any, it receives the value.
  std::span<const float> scale = {};
  std::span<const float> bias = {};
  /// Writes past the processor's caches, which saves reading each line first. That pays when the
  /// pixels would be evicted before their use anyway.
  bool streaming = false;
  /// Unless planar or streaming: bytes from one row to the next, or 0 for dense rows.
  std::int64_t stride = 0;
};

}  // namespace dlcache
