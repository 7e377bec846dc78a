// These kernels treat each value on its own. Integer results are rounded and clipped to the dtype.
#pragma once

#include <array>
#include <span>

#include "kernels/canvas.hpp"

namespace dlcache {

using LevelCounts = std::array<std::uint64_t, 256>;
using LevelTable = std::array<std::uint8_t, 256>;

/// Sets every pixel. `value` has one number for each channel, which the dtype can hold.
void fill_pixels(const Canvas& canvas, std::span<const float> value);

/// Sets each value to value × gain + offset.
void scale_levels(const Canvas& canvas, float gain, float offset);

/// Computes value × (1 - share) + other × share. The sizes, dtypes and channels must match.
void mix_pixels(const Canvas& canvas, const PixelView& other, float share);

/// Sets `counts` to a histogram of each channel. The pixels must be uint8.
void count_levels(const PixelView& pixels, std::span<LevelCounts> counts);

/// Maps each channel through its own table. The pixels must be uint8.
void look_up_levels(const Canvas& canvas, std::span<const LevelTable> tables);

}  // namespace dlcache
