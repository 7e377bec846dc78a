// Does separable resampling, conversion and layout in one pass, a few rows at a time.
#pragma once

#include "kernels/pixel_rows.hpp"
#include "kernels/taps.hpp"

namespace dlcache {

/// Fills `target`, whose size is that of the taps, from a uint8, uint16, int16 or float32 `source`.
/// The target has the source's dtype or a floating-point one. Nothing outside either is touched.
///
/// uint8 with up to four channels is filtered in fixed point, and rounded and clamped after
/// each axis. Its weights must lie between -2 and 2. On noise, a bilinear result differs from the
/// exact one by 0.4 levels on average, and rarely by more than 2.
void resample(const PixelRows& source, const Taps& rows, const Taps& columns,
              const PixelTarget& target);

/// Works like `resample`, but writes the result's rows as the target's columns.
void resample_transposed(const PixelRows& source, const Taps& rows, const Taps& columns,
                         const PixelTarget& target);

/// Implements `resample` for uint8 with up to four channels. It filters vertically first if taps
/// have over four weights or negative ones, and otherwise in whichever order is quicker.
void resample_bytes(const PixelRows& source, const Taps& rows, const Taps& columns,
                    const PixelTarget& target);

/// Implements `resample` for any other source, in single precision and with one rounding. A NaN or
/// an infinity reaches only the outputs whose weight on it is not 0.
void resample_floats(const PixelRows& source, const Taps& rows, const Taps& columns,
                     const PixelTarget& target);

}  // namespace dlcache
