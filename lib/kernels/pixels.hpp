// Kernels read and write pixels through these views, which own no memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/pixel_types.hpp"

namespace dlcache {

/// A read-only view of an image whose rows have interleaved channels.
struct PixelView {
  const std::byte* data = nullptr;
  DType dtype = DType::uint8;
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 0;
  /// Rows start this many bytes apart.
  std::int64_t stride = 0;

  template <typename T>
  [[nodiscard]] const T* row(std::int64_t y) const {
    return reinterpret_cast<const T*>(data + (y * stride));
  }

  [[nodiscard]] std::int64_t pixel_bytes() const {
    return channels * static_cast<std::int64_t>(size_of(dtype));
  }

  /// Returns the number of bytes from the start of the first row to the end of the last.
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

/// Describes where a kernel writes its output image, and in which dtype and layout.
struct PixelTarget {
  std::byte* data = nullptr;
  DType dtype = DType::uint8;
  std::int64_t height = 0;
  /// If true, the layout is C×H×W rather than H×W×C.
  bool planar = false;
  /// A floating-point target receives value × scale + bias, with a scale and a bias for each
  /// channel. If these are empty, it receives the value unchanged.
  std::span<const float> scale = {};
  std::span<const float> bias = {};
  /// If true, writes bypass the processor's caches, which saves reading each line first. That helps
  /// when the pixels would be evicted before their use anyway.
  bool streaming = false;
  /// Rows start this many bytes apart, or 0 means dense rows. It does not apply to a planar or
  /// streaming target.
  std::int64_t stride = 0;
};

}  // namespace dlcache
