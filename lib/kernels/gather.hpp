// The resampling that only moves pixels: crops, flips, pads, quarter turns and nearest resizes.
#pragma once

#include <cstring>
#include <span>

#include "kernels/pixels.hpp"

namespace dlcache {

/// The target's pixel (y, x) is the source's (`rows[y]`, `columns[x]`), or if `transposed`, its
/// (`rows[x]`, `columns[y]`). It is stored as by `store_rows`.
void gather(const PixelView& source, std::span<const std::int32_t> rows,
            std::span<const std::int32_t> columns, bool transposed, const PixelTarget& target);

/// Copies in whole moves, so it reads and writes up to `kMove` - 1 bytes too many. With moves of
/// under 16 bytes, the pixel must fit in one.
template <std::size_t kMove>
[[gnu::always_inline]] inline void move_pixel(const std::byte* from, std::size_t bytes, void* to) {
  std::memcpy(to, from, kMove);
  for (std::size_t done = kMove; kMove >= 16 && done < bytes; done += kMove) {
    std::memcpy(static_cast<std::byte*>(to) + done, from + done, kMove);
  }
}

}  // namespace dlcache
