// Resamples by only moving pixels, for crops, flips, pads, quarter turns and nearest resizes.
#pragma once

#include <cstring>
#include <span>

#include "kernels/pixels.hpp"

namespace dlcache {

/// Copies source pixel (`rows[y]`, `columns[x]`) to target pixel (y, x). If `transposed`, it copies
/// (`rows[x]`, `columns[y]`) instead. Pixels are converted and stored as by `store_rows`.
void gather(const PixelView& source, std::span<const std::int32_t> rows,
            std::span<const std::int32_t> columns, bool transposed, const PixelTarget& target);

/// Copies a pixel in pieces of `kMove` bytes, so it reads and writes up to `kMove` - 1 bytes too
/// many. If `kMove` is below 16, the pixel must fit in one piece.
template <std::size_t kMove>
[[gnu::always_inline]] inline void move_pixel(const std::byte* from, std::size_t bytes, void* to) {
  std::memcpy(to, from, kMove);
  for (std::size_t done = kMove; kMove >= 16 && done < bytes; done += kMove) {
    std::memcpy(static_cast<std::byte*>(to) + done, from + done, kMove);
  }
}

}  // namespace dlcache
