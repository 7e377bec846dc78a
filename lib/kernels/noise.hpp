// Adds random noise to every element of an image.
#pragma once

#include "kernels/canvas.hpp"

namespace dlcache {

/// Adds independent Gaussian noise, in the canvas's own units. Integer results are rounded and
/// clipped to their range. The noise depends only on the seed and the element's position, not on
/// the instruction set. It is quantised to sigma / 4096, and reaches at most 5.4 sigma.
void add_noise(const Canvas& canvas, float mean, float sigma, std::uint64_t seed);

}  // namespace dlcache
