// Fills an array of floats with one value.
#pragma once

#include <span>

namespace dlcache {

/// `streaming` bypasses the processor's caches, as in PixelTarget.
void fill_floats(std::span<float> out, float value, bool streaming);

}  // namespace dlcache
