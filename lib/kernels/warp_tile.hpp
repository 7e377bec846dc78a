// These are the inner loops of `warp`.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "kernels/canvas.hpp"

namespace dlcache {

/// A part of the target whose source pixels fit in the processor's cache at any angle.
struct WarpTile {
  static constexpr std::int64_t kHeight = 32;
  static constexpr std::int64_t kWidth = 64;
  /// This many bytes are read from the start of a tap, in its row and in the next. For a wider
  /// pixel, the read goes past its end by less than the pixel's size.
  static constexpr std::int64_t kReadBytes = 8;
  /// Coordinates have 16 bits of fraction.
  static constexpr std::int32_t kOnePixel = 1 << 16;

  Slice rows, columns;
  /// These are the source pixels that the tile uses. Coordinates are clamped to them.
  PixelView footprint;
  /// Maps a pixel's column and row within the tile to its first tap within the footprint.
  std::array<float, 9> to_footprint = {};
};

/// Writes the part of `spans` that lies in the tile, while prefetching `next`. It may overwrite a
/// span's pixels to the right of the tile. Pixels are uint8, with up to four channels if
/// `bilinear`.
void warp_tile(const WarpTile& tile, bool bilinear, std::span<const Slice> spans,
               const Canvas& target, const PixelView& next);

/// Writes up to `WarpTile::kWidth` pixels of row `y`, for any dtype and however far apart their
/// taps lie. `to_taps` maps a pixel's column and row to its first tap.
void warp_run(const PixelView& source, const std::array<double, 9>& to_taps, bool bilinear,
              std::int64_t y, Slice run, const Canvas& target);

/// Starts to bring some rows of uint8 into the processor's cache.
[[gnu::always_inline]] inline void prefetch_rows(const PixelView& pixels, std::int64_t first,
                                                 std::int64_t count) {
  const std::int64_t bytes = pixels.width * pixels.channels;
  for (std::int64_t y = first; y < std::min(first + count, pixels.height); ++y) {
    const auto* row = pixels.row<std::uint8_t>(y);
    for (std::int64_t x = 0; x < bytes; x += 64) {
      __builtin_prefetch(row + x);
    }
    __builtin_prefetch(row + bytes - 1);
  }
}

}  // namespace dlcache
