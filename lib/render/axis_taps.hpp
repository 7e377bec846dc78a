// Multiplies the steps of an axis out into one set of taps, which are the filter weights with which
// each output pixel reads the source.
#pragma once

#include "kernels/taps.hpp"
#include "plan/axis.hpp"

namespace dlcache {

/// Returns a range that holds every source pixel that the axis reads, and perhaps a few more. It is
/// much cheaper than building the taps.
Slice source_bounds(const Axis& axis);

/// Fills `taps`, and returns the range of source pixels that they read. Their positions count from
/// its start. Constant padding has no taps, so the weights of an output that overlaps the padding
/// sum to less than 1.
Slice build_taps(const Axis& axis, Taps& taps);

/// Rewrites taps over `size` pixels for the same pixels with one pixel of fill on either side. The
/// fill gets whatever an output's weights lack of 1.
void tap_fill_border(Taps& taps, std::int64_t size);

}  // namespace dlcache
