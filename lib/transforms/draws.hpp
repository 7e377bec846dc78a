// Distributions that several transforms draw from. How each uses its random numbers must stay the
// same in all releases.
#pragma once

#include <cstdint>
#include <span>

#include "base/random.hpp"
#include "dlcache/array.hpp"
#include "dlcache/transforms/options.hpp"

namespace dlcache {

/// Draws uniformly from a range that has been checked.
inline double draw_from(std::span<const double> range, Random& random) {
  return random.uniform(range[0], range[1]);
}

/// Draws an integer from `low` to `high`, both included.
inline std::int64_t draw_between(std::int64_t low, std::int64_t high, Random& random) {
  return low + random.below(high - low + 1);
}

/// Draws one member of a list that is not empty.
template <typename List>
const auto& draw_one_of(const List& list, Random& random) {
  return list[static_cast<std::size_t>(random.below(std::ssize(list)))];
}

/// Returns 1 or -1.
inline double draw_sign(Random& random) { return random.below(2) == 0 ? 1 : -1; }

double draw_normal(Random& random);

/// Draws from the symmetric beta distribution.
double draw_beta(double alpha, Random& random);

/// Draws a number whose logarithm is uniform.
double draw_log_uniform(std::span<const double> range, Random& random);

/// Draws the rows or the columns of a CutMix patch that reaches this fraction of `side` from its
/// centre either way.
Slice draw_patch_side(std::int64_t side, double reach, Random& random);

/// Turns `Interpolation::random` into bilinear or bicubic. It draws nothing for any other.
transforms::Interpolation draw_filter(transforms::Interpolation interpolation, Random& random);

}  // namespace dlcache
