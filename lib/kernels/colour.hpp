// These kernels combine the channels of each pixel.
#pragma once

#include "kernels/canvas.hpp"

namespace dlcache {

constexpr double kMaxHueGain = 0.08;

struct HsvChange {
  /// This is added to the hue, where 1 is a full circle and either sign is allowed.
  float hue = 0;
  /// These multiply saturation and value, which are each clipped at their maximum.
  float saturation = 1;
  float value = 1;
  /// If true, the hue, measured from red, is multiplied by 1 + `hue` instead.
  bool scales_hue = false;
};

/// Changes uint8 RGB in place. The result is within about one level of the exact one.
void adjust_hsv(const Canvas& canvas, const HsvChange& change);

/// Writes what `adjust_hsv` would give straight to streamed, aligned planes of uint8, which saves a
/// pass over the image. For any other target it does nothing, and returns false.
bool stream_adjusted_hsv(const Canvas& canvas, const HsvChange& change, const PixelTarget& target);

/// Sets uint8 RGB to grey + (value - grey) × factor, so a factor of 0 leaves grey in each channel.
void scale_chroma(const Canvas& canvas, float factor);

/// Returns the mean of 0.299 R + 0.587 G + 0.114 B or, without three channels, of all values.
double mean_gray(const PixelView& pixels);

}  // namespace dlcache
