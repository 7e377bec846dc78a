// Steps that mix the channels of a pixel.
#pragma once

#include "kernels/canvas.hpp"

namespace dlcache {

/// For uint8 RGB. Adds `turn` to the hue, where 1 is a full circle and either sign is allowed, and
/// multiplies saturation and value, each clipped at its largest. The result is within about one
/// level of the exact one.
void adjust_hsv(const Canvas& canvas, float turn, float saturation, float value);

constexpr double kMaxHueGain = 0.08;

/// As `adjust_hsv`, but the hue, counted from red, is multiplied by 1 + `gain`.
void scale_hsv(const Canvas& canvas, float gain, float saturation, float value);

/// For uint8 RGB: gray + (value - gray) × factor, so that 0 leaves gray in each channel.
void scale_chroma(const Canvas& canvas, float factor);

/// The mean of 0.299 R + 0.587 G + 0.114 B, or with another count of channels, of all values.
double mean_gray(const PixelView& pixels);

}  // namespace dlcache
