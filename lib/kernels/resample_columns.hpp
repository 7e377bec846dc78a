// This is the horizontal stage of `resample_bytes` for RGB, when the taps are not narrow.
#pragma once

#include "kernels/band.hpp"
#include "kernels/fixed_taps.hpp"

namespace dlcache {

/// The bands have this many rows.
inline constexpr std::size_t kTallBandRows = 32;

/// Resamples the first `height` rows of `in`, which are `width` pixels long, into `out`. Other rows
/// of `out` may change. Before it is rounded, a result is within 0.13 of the exact one.
void resample_rgb_columns(Band in, std::size_t height, std::size_t width, const Taps& columns,
                          const WordTaps& words, Band out);

}  // namespace dlcache
