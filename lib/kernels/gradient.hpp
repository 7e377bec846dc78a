// The gradient filter reversibly makes integer images compressible. formats/README.md defines it.
#pragma once

#include <cstddef>
#include <span>

namespace dlcache {

/// A dense H×W×C block of 1- or 2-byte integers.
struct TileShape {
  std::size_t height = 0;
  std::size_t width = 0;
  std::size_t channels = 0;
  std::size_t element_bytes = 1;
};

/// Both spans must have the tile's size in bytes.
void gradient_filter(std::span<const std::byte> pixels, TileShape shape,
                     std::span<std::byte> planes);

void gradient_unfilter(std::span<const std::byte> planes, TileShape shape,
                       std::span<std::byte> pixels);

}  // namespace dlcache
