// These kernels combine the channels of each pixel.
#pragma once

#include "kernels/canvas.hpp"

namespace dlcache {

/// Adds `turn` to the hue of uint8 RGB, where 1 is a full circle and either sign is allowed. It
/// multiplies saturation and value, and clips each at its maximum. The result is within about one
/// level of the exact one.
void adjust_hsv(const Canvas& canvas, float turn, float saturation, float value);

constexpr double kMaxHueGain = 0.08;

/// Works like `adjust_hsv`, but multiplies the hue, measured from red, by 1 + `gain`.
void scale_hsv(const Canvas& canvas, float gain, float saturation, float value);

/// Sets uint8 RGB to grey + (value - grey) × factor, so a factor of 0 leaves grey in each channel.
void scale_chroma(const Canvas& canvas, float factor);

/// Returns the mean of 0.299 R + 0.587 G + 0.114 B or, without three channels, of all values.
double mean_gray(const PixelView& pixels);

}  // namespace dlcache
