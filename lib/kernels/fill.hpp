// Gives many floats one value.
#pragma once

#include <span>

namespace dlcache {

/// `streaming` is as for a PixelTarget.
void fill_floats(std::span<float> out, float value, bool streaming);

}  // namespace dlcache
