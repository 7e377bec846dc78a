// The filter weights of a single crop, pad or resize. They are those of torch's `interpolate` and
// `pad`.
#pragma once

#include "kernels/taps.hpp"
#include "plan/axis.hpp"

namespace dlcache {

/// `count` consecutive positions from `start` on, going up (1) or down (-1).
struct Run {
  std::int64_t start = 0;
  std::int64_t direction = 1;
  std::int64_t count = 0;

  [[nodiscard]] std::int64_t operator[](std::size_t i) const {
    return start + (direction * static_cast<std::int64_t>(i));
  }
};

/// Fills the taps of outputs whose centres lie at `scale` × (i + 0.5) + `offset` among `size`
/// inputs, as a warp with this filter samples them.
void line_taps(double scale, double offset, Run outputs, std::int64_t size, WarpFilter filter,
               Taps& taps);

/// Fills the taps of some outputs of a step other than a flip. They never reach outside its input.
void step_taps(const AxisStep& step, Run outputs, Taps& taps);

/// Returns a range that holds every input that these outputs read.
Slice step_bounds(const AxisStep& step, Slice outputs);

}  // namespace dlcache
