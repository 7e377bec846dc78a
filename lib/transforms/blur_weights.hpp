// The weights of blurs along one axis. There is an odd number of them, and they sum to 1.
#pragma once

#include <cstdint>
#include <vector>

namespace dlcache {

/// The largest sigma whose `pillow_weights` are few enough for the blur kernel.
inline constexpr double kMaxPillowSigma = 40;

std::vector<float> gaussian_weights(std::int64_t size, double sigma);

/// Returns the weights of Pillow's GaussianBlur, which are those of three equal box filters.
std::vector<float> pillow_weights(double sigma);

}  // namespace dlcache
