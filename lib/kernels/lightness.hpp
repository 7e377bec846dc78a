// Reads and replaces the CIELAB lightness of uint8 sRGB, on OpenCV's scale of 0 to 255.
#pragma once

#include <cstdint>
#include <span>

namespace dlcache {

/// Finds the lightness of as many pixels as `levels` has. It equals that of OpenCV's RGB2Lab.
void read_lightness(const std::uint8_t* pixels, std::span<std::uint8_t> levels);

/// Gives the pixels these lightnesses and keeps their a and b, as far as sRGB can show the result.
/// The error is about 0.4 levels on average. A channel near 0 in a vivid colour can be off by 25.
void write_lightness(std::span<const std::uint8_t> levels, std::uint8_t* pixels);

}  // namespace dlcache
