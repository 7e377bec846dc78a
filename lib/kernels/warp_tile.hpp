// The inner loops of `warp`.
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
  /// How many bytes are read from the start of a tap, in its row and in the next. A wider pixel
  /// is read with less than its own size more.
  static constexpr std::int64_t kReadBytes = 8;
  /// Coordinates have 16 bits of fraction.
  static constexpr std::int32_t kOnePixel = 1 << 16;

  Slice rows, columns;
  /// The source pixels that count. Coordinates are clamped to them.
  PixelView footprint;
  /// From a pixel's column and row within the tile to its first tap within the footprint.
  std::array<float, 9> to_footprint = {};
};

/// Writes what `spans` has of the tile, and meanwhile fetches `next` into the cache. It may spoil a
/// span's pixels to the right of the tile. Pixels are uint8, with up to four channels if
/// `bilinear`.
void warp_tile(const WarpTile& tile, bool bilinear, std::span<const Slice> spans,
               const Canvas& target, const PixelView& next);

/// Writes up to `WarpTile::kWidth` pixels of row `y`, of any dtype and at any distance. `to_taps`
/// leads from a pixel's column and row to its first tap.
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
