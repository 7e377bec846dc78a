// For uint8 RGB, the source pixels in use are copied with their edges repeated, so that no tap
// needs clamping, and are blended in fixed point. Anything else is blended one pixel at a time.
#include "kernels/warp_cubic.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <vector>

#include "base/per_thread.hpp"
#include "kernels/band.hpp"
#include "kernels/rounding.hpp"
#include "kernels/warp_matrix.hpp"
#include "kernels/warp_shear.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/warp_cubic.cpp"
#include <hwy/foreach_target.h>

#include "kernels/sample-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

static_assert(kWarpCubic == -1, "the fixed-point weights are written out for this filter");

constexpr float kOnePixel = 1 << 16;

/// The rows of the band that holds the taps of a run. Each has 32 bits for a pixel.
enum TapRow : std::uint8_t { kOffsets, kAcross, kDownFirst, kDownLast, kTapRows };

struct Scratch {
  std::vector<std::uint8_t> taps, aside;
};

/// Returns the four weights at `fraction`, which is out of 32768. They add up to exactly -`scale`,
/// because their running sums are what is rounded.
HWY_INLINE std::array<I16, 4> cubic_weights(I16 fraction, I16 scale) {
  const I16 both = hn::MulFixedPoint15(fraction, hn::Sub(hn::Set(i16, 32767), fraction));
  const I16 late = hn::MulFixedPoint15(both, fraction);
  const I16 first = hn::MulFixedPoint15(hn::Sub(both, late), scale);
  const I16 last = hn::MulFixedPoint15(late, scale);
  // With this filter, the last two weights add up to the fraction.
  const I16 far = hn::MulFixedPoint15(fraction, scale);
  return {first, hn::Sub(hn::Sub(far, scale), first), hn::Sub(hn::Neg(far), last), last};
}

/// `m` maps a pixel's index in the run to its first tap.
HWY_NOINLINE void find_taps(const PixelView& from, std::array<float, 6> m, std::size_t count,
                            Band taps) {
  const I16 steps = word_pairs(3, static_cast<int>(from.stride));
  const std::array last = {hn::Set(f32, static_cast<float>(from.width - 4) * kOnePixel),
                           hn::Set(f32, static_cast<float>(from.height - 4) * kOnePixel)};
  F32 index = hn::Iota(f32, 0);
  for (std::size_t i = 0; i < count; i += kPixels, index = hn::Add(index, hn::Set(f32, kPixels))) {
    const auto linear = [&](std::size_t row) HWY_ATTR {
      return hn::Add(hn::Mul(index, hn::Set(f32, m[2 * row])), hn::Set(f32, m[(2 * row) + 1]));
    };
    const auto place = [&](std::size_t axis) HWY_ATTR {
      const F32 exact = m[4] == 0 ? linear(axis) : hn::Div(linear(axis), linear(2));
      return hn::BitCast(u32, nearest_int(hn::Clamp(exact, hn::Zero(f32), last[axis])));
    };
    const auto store = [&](TapRow row, auto value) HWY_ATTR {
      hn::Store(hn::BitCast(i32, value), i32, taps.row<std::int32_t>(row) + i);
    };
    // Each of these takes one word from each of two vectors.
    const auto low_words = [](auto a, auto b) HWY_ATTR {
      return hn::OddEven(hn::BitCast(u16, hn::ShiftLeft<16>(hn::BitCast(u32, b))),
                         hn::BitCast(u16, a));
    };
    const auto high_words = [](auto a, auto b) HWY_ATTR {
      return hn::OddEven(hn::BitCast(u16, b),
                         hn::BitCast(u16, hn::ShiftRight<16>(hn::BitCast(u32, a))));
    };
    const U32 x = place(0);
    const U32 y = place(1);
    store(kOffsets, multiply_pairs(hn::BitCast(i16, high_words(x, y)), steps));

    // Even words are for x and sum to -128. Odd words are for y and sum to -16384.
    const auto weights =
        cubic_weights(hn::BitCast(i16, hn::ShiftRight<1>(low_words(x, y))), word_pairs(128, 16384));
    store(kAcross, join_bytes(even_bytes(hn::BitCast(u8, low_words(weights[0], weights[2]))),
                              low_words(weights[1], weights[3])));
    store(kDownFirst, high_words(weights[0], weights[1]));
    store(kDownLast, high_words(weights[2], weights[3]));
  }
}

/// Returns pixel `kPixel` of each block's four, in 32nds of a level, with a lane for each channel.
template <int kPixel>
HWY_INLINE I32 blend_pixel(const std::array<const std::uint8_t*, 4>& rows,
                           const std::int32_t* offsets, I32 across, I32 down_first, I32 down_last) {
  static constexpr Shuffle kByChannel = {0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11};
  const U8 weights = hn::BitCast(u8, hn::Broadcast<kPixel>(across));
  const auto along = [&](std::size_t row, U8 down) HWY_ATTR {
    const U8 pixels =
        load_blocks(rows[row] + offsets[kPixel], rows[row] + offsets[kPixel + kPixels - 4]);
    const U8 channels = hn::TableLookupBytes(pixels, hn::LoadDup128(u8, kByChannel.data()));
    return multiply_pairs(multiply_pairs(channels, weights), hn::BitCast(i16, down));
  };
  const auto word = [](I32 pairs, int at) HWY_ATTR {
    const auto bytes = static_cast<std::uint16_t>((((4 * kPixel) + (2 * at)) * 0x101) + 0x100);
    return hn::TableLookupBytes(hn::BitCast(u8, pairs), hn::BitCast(u8, hn::Set(u16, bytes)));
  };
  return hn::ShiftRight<16>(
      hn::Add(hn::Add(along(0, word(down_first, 0)), along(1, word(down_first, 1))),
              hn::Add(along(2, word(down_last, 0)), along(3, word(down_last, 1)))));
}

HWY_NOINLINE void blend_run(const PixelView& from, Band taps, std::size_t count,
                            std::uint8_t* out) {
  const std::array rows = {from.row<std::uint8_t>(0), from.row<std::uint8_t>(1),
                           from.row<std::uint8_t>(2), from.row<std::uint8_t>(3)};
  const U8 close_up = hn::LoadDup128(u8, kShuffles[2].close_up.data());
  const auto levels = [](I32 a, I32 b) HWY_ATTR {
    return hn::MulFixedPoint15(pack(a, b), hn::Set(i16, 32768 / 32));
  };
  for (std::size_t i = 0; i < count; i += kPixels, out += 3 * kPixels) {
    const std::int32_t* offsets = taps.row<std::int32_t>(kOffsets) + i;
    const I32 across = hn::Load(i32, taps.row<std::int32_t>(kAcross) + i);
    const I32 first = hn::Load(i32, taps.row<std::int32_t>(kDownFirst) + i);
    const I32 last = hn::Load(i32, taps.row<std::int32_t>(kDownLast) + i);
    const U8 pixels = pack(levels(blend_pixel<0>(rows, offsets, across, first, last),
                                  blend_pixel<1>(rows, offsets, across, first, last)),
                           levels(blend_pixel<2>(rows, offsets, across, first, last),
                                  blend_pixel<3>(rows, offsets, across, first, last)));
    store_blocks(hn::TableLookupBytes(pixels, close_up), out, out + 12);
  }
}

}  // namespace

/// `m` maps a pixel to its first tap in `from`, whose rows may be read a vector past their ends.
void warp_cubic_rgb(const PixelView& from, const WarpMatrix& m, std::span<const Slice> spans,
                    const Canvas& target) {
  auto& scratch = per_thread<Scratch>();
  const auto width = static_cast<std::size_t>(target.width);
  const Band taps(scratch.taps, width * sizeof(std::int32_t), kTapRows);
  const Band aside(scratch.aside, width * 3, 1);
  for (std::int64_t y = 0; y < target.height; ++y) {
    const Slice span = spans[static_cast<std::size_t>(y)];
    if (span.size() <= 0) {
      continue;
    }
    const auto count = static_cast<std::size_t>(span.size());
    const std::array<double, 3> start = multiply(m, span.start, y);
    std::array<float, 6> line = {};
    for (std::size_t row = 0; row < 3; ++row) {
      const double scale = (row < 2 ? kOnePixel : 1) / start[2];
      line[2 * row] = static_cast<float>(m[3 * row] * scale);
      line[(2 * row) + 1] = static_cast<float>(start[row] * scale);
    }
    find_taps(from, line, count, taps);
    blend_run(from, taps, count, aside.data);
    std::memcpy(target.row<std::uint8_t>(y) + (3 * span.start), aside.data, 3 * count);
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(warp_cubic_rgb);

namespace {

/// Single precision can place a tap well within this many pixels.
constexpr double kMaxReach = 4096;

/// Past these bounds, every tap is the pixel at the edge. NaN becomes the lower bound.
double clamp_place(double place, std::int64_t size) {
  return std::min(std::max(-1.0, place), static_cast<double>(size));
}

/// The four taps along one axis.
struct CubicTaps {
  std::array<std::int64_t, 4> places;
  std::array<float, 4> weights;

  CubicTaps(double place, std::int64_t size) {
    // Rounding to 24 bits keeps a quarter turn exact, although its cosine is not quite 0.
    place = (clamp_place(place, size) + 0x1p28) - 0x1p28;
    const std::int64_t first = static_cast<std::int64_t>(place + 1) - 2;
    const auto t = static_cast<float>(place - static_cast<double>(first + 1));
    const float outer = kWarpCubic * t * (1 - t);
    const float step = t * t * (3 - (2 * t));
    weights = {outer * (1 - t), 1 - step - (outer * t), step - (outer * (1 - t)), outer * t};
    for (std::size_t i = 0; i < 4; ++i) {
      places[i] = std::clamp<std::int64_t>(first + static_cast<std::int64_t>(i), 0, size - 1);
    }
  }

  /// Skips taps without weight, which may be NaN.
  template <typename Value>
  [[nodiscard]] float blend(const Value& value_at) const {
    float sum = 0;
    for (std::size_t i = 0; i < 4; ++i) {
      sum += weights[i] == 0 ? 0 : weights[i] * value_at(places[i]);
    }
    return sum;
  }
};

template <typename T>
void warp_plainly(const PixelView& source, const WarpMatrix& m, std::span<const Slice> spans,
                  const Canvas& target) {
  const std::int64_t channels = source.channels;
  for (std::int64_t y = 0; y < target.height; ++y) {
    const Slice span = spans[static_cast<std::size_t>(y)];
    for (std::int64_t x = span.start; x < span.stop; ++x) {
      const auto [u, v, w] = multiply(m, x, y);
      const CubicTaps across(u / w, source.width);
      const CubicTaps down(v / w, source.height);
      for (std::int64_t c = 0; c < channels; ++c) {
        target.row<T>(y)[(x * channels) + c] = to_pixel<T>(down.blend([&](std::int64_t row) {
          return across.blend([&](std::int64_t column) {
            return static_cast<float>(source.row<T>(row)[(column * channels) + c]);
          });
        }));
      }
    }
  }
}

struct Footprint {
  /// These are the columns and the rows that the taps lie in, up to three pixels outside the
  /// source.
  std::array<Slice, 2> taps;
  /// This is true if some coordinates lie further out, and have to be clamped.
  bool clamps = false;
};

/// Returns nothing if single precision would not do, or if most pixels would be skipped over.
std::optional<Footprint> footprint_of(const PixelView& source, const WarpMatrix& m,
                                      std::span<const Slice> spans) {
  std::array low = {HUGE_VAL, HUGE_VAL};
  std::array high = {-HUGE_VAL, -HUGE_VAL};
  std::int64_t pixels = 0;
  for (std::size_t y = 0; y < spans.size(); ++y) {
    if (spans[y].size() <= 0) {
      continue;
    }
    pixels += spans[y].size();
    const auto first = multiply(m, spans[y].start, static_cast<std::int64_t>(y));
    const auto last = multiply(m, spans[y].stop - 1, static_cast<std::int64_t>(y));
    const bool far_from_horizon = first[2] < 8 * last[2] && last[2] < 8 * first[2];
    if (!far_from_horizon) {
      return std::nullopt;
    }
    for (std::size_t axis = 0; axis < 2; ++axis) {
      low[axis] = std::min({low[axis], first[axis] / first[2], last[axis] / last[2]});
      high[axis] = std::max({high[axis], first[axis] / first[2], last[axis] / last[2]});
    }
  }
  Footprint footprint;
  auto& [taps, clamps] = footprint;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const std::int64_t size = axis == 0 ? source.width : source.height;
    if (high[axis] < low[axis] || high[axis] >= low[axis] + kMaxReach) {
      return std::nullopt;
    }
    taps[axis] = {static_cast<std::int64_t>(std::floor(clamp_place(low[axis], size))) - 1,
                  static_cast<std::int64_t>(std::ceil(clamp_place(high[axis], size))) + 3};
    clamps = clamps || low[axis] < -1 || high[axis] > static_cast<double>(size);
  }
  return taps[0].size() * taps[1].size() <= 100 * pixels ? std::optional(footprint) : std::nullopt;
}

/// Copies part of an RGB source to this thread's scratch. Outside the source, its edges repeat.
PixelView copy_with_edges(const PixelView& source, Slice rows, Slice columns) {
  struct Scratch {
    std::vector<std::uint8_t> memory;
  };
  const auto height = static_cast<std::size_t>(rows.size());
  const auto width = static_cast<std::size_t>(columns.size());
  const Band copy(per_thread<Scratch>().memory, 3 * width, height);
  const Slice inside{std::max<std::int64_t>(columns.start, 0),
                     std::min(columns.stop, source.width)};
  for (std::int64_t y = rows.start; y < rows.stop; ++y) {
    const auto* in = source.row<std::uint8_t>(std::clamp<std::int64_t>(y, 0, source.height - 1));
    auto* out = copy.row<std::uint8_t>(static_cast<std::size_t>(y - rows.start));
    for (std::int64_t x = columns.start; x < inside.start; ++x, out += 3) {
      std::memcpy(out, in, 3);
    }
    out = std::copy_n(in + (3 * inside.start), 3 * inside.size(), out);
    for (std::int64_t x = inside.stop; x < columns.stop; ++x, out += 3) {
      std::memcpy(out, in + (3 * (source.width - 1)), 3);
    }
  }
  return copy.view(source, height, width);
}

}  // namespace

void warp_cubic(const PixelView& source, const WarpMatrix& to_source, std::span<const Slice> spans,
                const Canvas& target) {
  WarpMatrix m = to_taps(to_source, true);
  if (const double scale = m[8]; m[6] == 0 && m[7] == 0) {
    std::ranges::transform(m, m.begin(), [=](double entry) { return entry / scale; });
  }
  const bool rgb = source.dtype == DType::uint8 && source.channels == 3;
  if (const auto footprint = rgb ? footprint_of(source, m, spans) : std::nullopt) {
    const auto& [taps, clamps] = *footprint;
    for (std::size_t at = 0; at < 6; ++at) {
      const std::int64_t origin = taps[at / 3].start + 1;
      m[at] -= m[6 + (at % 3)] * static_cast<double>(origin);
    }
    const PixelView from = copy_with_edges(source, taps[1], taps[0]);
    if (clamps || !shear_cubic(from, m, spans, target)) {
      HWY_DYNAMIC_DISPATCH(warp_cubic_rgb)(from, m, spans, target);
    }
    return;
  }
  with_pixel_type(source.dtype,
                  [&]<typename T>(T /*type*/) { warp_plainly<T>(source, m, spans, target); });
}

}  // namespace dlcache
#endif
