// These loops resample uint8 along each axis, in fixed point. The file is included once for each
// instruction set, as Highway requires.
#if defined(DLCACHE_BLENDS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DLCACHE_BLENDS_INL
#undef DLCACHE_BLENDS_INL
#else
#define DLCACHE_BLENDS_INL
#endif

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "kernels/band.hpp"
#include "kernels/fixed_taps.hpp"
#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {

/// Divides sums of narrow weights by -128, rounding.
HWY_INLINE U8 round_narrow(I16 a, I16 b) {
  const I16 factor = hn::Set(i16, -256);
  return pack(hn::MulFixedPoint15(a, factor), hn::MulFixedPoint15(b, factor));
}

HWY_INLINE U8 round_wide(I32 a, I32 b, I32 c, I32 d) {
  constexpr int kBits = FixedTaps::kWideBits;
  return pack(pack(hn::ShiftRight<kBits>(a), hn::ShiftRight<kBits>(b)),
              pack(hn::ShiftRight<kBits>(c), hn::ShiftRight<kBits>(d)));
}

HWY_INLINE I32 wide_half() { return hn::Set(i32, 1 << (FixedTaps::kWideBits - 1)); }

HWY_INLINE I16 wide_pair(std::uint32_t pair) {
  return hn::BitCast(i16, hn::Set(i32, static_cast<std::int32_t>(pair)));
}

/// The input rows for narrow taps. Rows past the tap count have weight 0, so any row will do.
using FourRows = std::array<const std::uint8_t*, 4>;

/// Rows of the usual widths are a multiple of this many bytes, but not always a multiple of 64.
inline constexpr std::size_t kStreamBytes = std::min<std::size_t>(kVectorBytes, 32);

// The row kernels need at least one vector of bytes, and their last vector overlaps the one before.
// With kStreams, `out` must consist of whole, aligned runs of kStreamBytes. This kernel also
// prefetches from `ahead`, which advances by `pace` bytes for every 64 that are written.
template <bool kTwoPairs, bool kStreams>
HWY_INLINE void blend_rows_narrow(const FourRows& rows, const std::uint32_t* weights,
                                  std::size_t bytes, std::uint8_t* out,
                                  const std::uint8_t* ahead = nullptr, std::size_t pace = 0) {
  const U8 first = hn::BitCast(u8, hn::Set(u16, static_cast<std::uint16_t>(weights[0])));
  const U8 second =
      hn::BitCast(u8, hn::Set(u16, static_cast<std::uint16_t>(weights[kTwoPairs ? 1 : 0])));
  const auto blend = [=](std::size_t x) HWY_ATTR {
    const U8 a = hn::LoadU(u8, rows[0] + x);
    const U8 b = hn::LoadU(u8, rows[1] + x);
    I16 low = multiply_pairs(hn::InterleaveLower(u8, a, b), first);
    I16 high = multiply_pairs(hn::InterleaveUpper(u8, a, b), first);
    if constexpr (kTwoPairs) {
      const U8 c = hn::LoadU(u8, rows[2] + x);
      const U8 d = hn::LoadU(u8, rows[3] + x);
      low = hn::Add(low, multiply_pairs(hn::InterleaveLower(u8, c, d), second));
      high = hn::Add(high, multiply_pairs(hn::InterleaveUpper(u8, c, d), second));
    }
    return round_narrow(low, high);
  };
  const auto put = [=](std::size_t x) HWY_ATTR {
    kStreams ? hn::Stream(blend(x), u8, out + x) : hn::StoreU(blend(x), u8, out + x);
  };
  constexpr bool kHalves = kStreams && kStreamBytes < kVectorBytes;
  const hn::Half<Tag<std::uint8_t>> half;
  const std::size_t last = bytes - kVectorBytes;
  std::size_t x = 0;
  if (kHalves && reinterpret_cast<std::uintptr_t>(out) % kVectorBytes != 0) {
    hn::Stream(hn::LowerHalf(half, blend(0)), half, out);
    x = kStreamBytes;
  }
  for (; x + kVectorBytes <= last; x += 2 * kVectorBytes) {
    for (std::size_t line = 0; line < 2 * kVectorBytes; line += 64, ahead += pace) {
      __builtin_prefetch(ahead);
    }
    put(x);
    put(x + kVectorBytes);
  }
  if (x <= last) {
    put(x);
    x += kVectorBytes;
  }
  if (kHalves && x < bytes) {
    hn::Stream(hn::UpperHalf(half, blend(last)), half, out + x);
  } else if (x < bytes) {
    put(last);
  }
}

/// The rows that one output row is blended from.
struct RowTaps {
  const std::uint8_t* top;
  std::int64_t stride;
  std::int64_t count;
  const std::uint32_t* weights;

  /// Returns input row `k`. Past the end, where the weight is 0, it returns the last row again.
  [[nodiscard]] const std::uint8_t* row(std::int64_t k) const {
    return top + (std::min(k, count - 1) * stride);
  }
};

/// The usual numbers of pairs are constants, which unrolls the loop over them. 0 stands for any.
template <std::int64_t kPairs>
[[gnu::noinline]] void blend_rows_wide(const RowTaps taps, std::size_t bytes, std::uint8_t* out) {
  const std::int64_t pairs = kPairs > 0 ? kPairs : (taps.count + 1) / 2;
  const std::size_t last = bytes - kVectorBytes;
  for (std::size_t next = 0; next < bytes; next += kVectorBytes) {
    const std::size_t x = std::min(next, last);
    std::array sums = {wide_half(), wide_half(), wide_half(), wide_half()};
    const std::uint8_t* row = taps.top + x;
    for (std::int64_t k = 0; k < pairs; ++k, row += 2 * taps.stride) {
      const I16 pair = wide_pair(taps.weights[k]);
      const U8 a = hn::LoadU(u8, row);
      const U8 b = hn::LoadU(u8, k + 1 < pairs || taps.count % 2 == 0 ? row + taps.stride : row);
      const auto low = unpack(hn::InterleaveLower(u8, a, b));
      const auto high = unpack(hn::InterleaveUpper(u8, a, b));
#pragma GCC unroll 4
      for (std::size_t i = 0; i < 4; ++i) {
        sums[i] = hn::Add(sums[i], multiply_pairs(i < 2 ? low[i] : high[i - 2], pair));
      }
    }
    hn::StoreU(round_wide(sums[0], sums[1], sums[2], sums[3]), u8, out + x);
  }
}

inline void blend_rows(const RowTaps& taps, bool narrow, std::size_t bytes, std::uint8_t* out) {
  const FourRows rows = {taps.row(0), taps.row(1), taps.row(2), taps.row(3)};
  if (taps.count == 1) {
    std::memcpy(out, taps.top, bytes);
  } else if (!narrow) {
    constexpr std::array kKernels = {blend_rows_wide<0>, blend_rows_wide<0>, blend_rows_wide<2>,
                                     blend_rows_wide<3>, blend_rows_wide<4>};
    const auto pairs = static_cast<std::size_t>(taps.count + 1) / 2;
    kKernels[pairs < kKernels.size() ? pairs : 0](taps, bytes, out);
  } else if (taps.count == 2) {
    blend_rows_narrow<false, false>(rows, taps.weights, bytes, out);
  } else {
    blend_rows_narrow<true, false>(rows, taps.weights, bytes, out);
  }
}

/// `blend_columns_narrow` may read this many bytes past a row's last tap.
inline constexpr std::int64_t kColumnOverread = kBlockBytes + 16;

/// Returns the shuffle that puts a block's two groups one after the other. Packing leaves them
/// interleaved in runs of 8 bytes.
HWY_INLINE U8 close_groups(std::size_t group_bytes) {
  const U8 lanes = hn::And(hn::Iota(u8, 0), hn::Set(u8, kBlockBytes - 1));
  const U8 size = hn::Set(u8, static_cast<std::uint8_t>(group_bytes));
  const auto in_first = hn::Lt(lanes, size);
  const U8 place = hn::Sub(lanes, hn::IfThenZeroElse(in_first, size));
  const U8 spread = hn::Add(place, hn::AndNot(hn::Set(u8, 7), place));
  return hn::And(hn::Add(spread, hn::IfThenZeroElse(in_first, hn::Set(u8, 8))),
                 hn::Set(u8, kBlockBytes - 1));
}

/// Resamples kBandRows rows of `in` horizontally. For prefetching, it calls `ahead.at` with
/// addresses that it reads, and `ahead.step` after every 2 × kBlocks groups.
template <bool kTwoPairs, bool kInOrder, typename Ahead>
[[gnu::noinline]] void blend_columns_as(const PixelView& in, const ShuffleTaps& taps, Band out,
                                        Ahead ahead) {
  const std::int64_t channels = in.channels;
  const auto* const top = in.row<std::uint8_t>(0);
  const std::int64_t stride = in.stride;
  const std::size_t group_bytes = kInOrder ? 8 : taps.group_bytes;
  const U8 closing = close_groups(group_bytes);
  const std::span<const std::uint32_t> all_loads = taps.loads;
  const std::uint8_t* const shuffles = taps.shuffles.data();
  const std::uint8_t* const first_weights = taps.first_weights.data();
  const std::uint8_t* const second_weights = taps.second_weights.data();

  for (std::size_t group = 0; group < all_loads.size(); group += 2 * kBlocks) {
    // Vector `a` takes the even groups and `b` the odd, which packing puts back in order.
    constexpr std::size_t kFar = 2 * (kBlocks - 1);
    const std::array<std::size_t, 4> loads = {all_loads[group], all_loads[group + 1],
                                              all_loads[group + kFar], all_loads[group + kFar + 1]};
    const auto table = [&](const std::uint8_t* bytes, std::size_t odd) HWY_ATTR {
      return load_blocks(bytes + ((group + odd) * 2 * group_bytes),
                         bytes + ((group + odd + kFar) * 2 * group_bytes));
    };
    const U8 shuffle_a = table(shuffles, 0);
    const U8 shuffle_b = table(shuffles, 1);
    const U8 first_a = table(first_weights, 0);
    const U8 first_b = table(first_weights, 1);
    const U8 second_a = table(second_weights, 0);
    const U8 second_b = table(second_weights, 1);
    const std::array<const std::uint8_t*, 4> starts = {top + loads[0], top + loads[1],
                                                       top + loads[2], top + loads[3]};
    const auto blend = [&](std::ptrdiff_t at, std::size_t odd, U8 places, U8 weights) HWY_ATTR {
      const U8 inputs = load_blocks(starts[odd] + at, starts[odd + 2] + at);
      return multiply_pairs(shuffle(inputs, places), weights);
    };
    std::ptrdiff_t from = 0;
    std::uint8_t* to = out.data + (group * group_bytes);
    // Unrolled, the rows' addresses would not fit in the registers.
#pragma GCC unroll 1
    for (std::size_t y = 0; y < kBandRows; ++y, from += stride, to += out.stride) {
      ahead.at(starts[0] + from);
      if constexpr (kVectorBytes == 64) {
        ahead.at(starts[1] + from);
      }
      I16 a = blend(from, 0, shuffle_a, first_a);
      I16 b = blend(from, 1, shuffle_b, first_b);
      if constexpr (kTwoPairs) {
        a = hn::Add(a, blend(from + (2 * channels), 0, shuffle_a, second_a));
        b = hn::Add(b, blend(from + (2 * channels), 1, shuffle_b, second_b));
      }
      if constexpr (kInOrder) {
        hn::Store(round_narrow(a, b), u8, to);
      } else {
        store_blocks(shuffle(round_narrow(a, b), closing), to, to + (2 * group_bytes));
      }
    }
    ahead.step();
  }
}

template <typename Ahead>
void blend_columns_narrow(const PixelView& in, const FixedTaps& fixed, const ShuffleTaps& taps,
                          Band out, Ahead ahead) {
  constexpr std::array kKernels = {
      blend_columns_as<false, false, Ahead>, blend_columns_as<false, true, Ahead>,
      blend_columns_as<true, false, Ahead>, blend_columns_as<true, true, Ahead>};
  const bool in_order = kBlockBytes == 16 && taps.group_bytes == 8;
  kKernels[(2 * (fixed.pairs - 1)) + (in_order ? 1 : 0)](in, taps, out, ahead);
}

/// Fills a vector with 16 bytes from `row`, 16 from `row + far`, and so on.
HWY_INLINE U8 load_rows(const std::uint8_t* row, std::size_t far) {
#if HWY_TARGET == HWY_AVX3_DL
  const auto load = [&](std::size_t i) HWY_ATTR {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(row + (i * far)));
  };
  const __m512i two = _mm512_mask_broadcast_i32x4(_mm512_zextsi128_si512(load(0)), 0x00f0, load(1));
  return U8{_mm512_mask_broadcast_i32x4(_mm512_mask_broadcast_i32x4(two, 0x0f00, load(2)), 0xf000,
                                        load(3))};
#else
  return load_blocks(row, row + far);
#endif
}

/// Computes one output column at a time, with one row of the band in each 16 bytes of a vector. It
/// calls `ahead.step` after each column.
template <typename Ahead>
void blend_columns_wide(Band in, const Taps& taps, const FixedTaps& fixed, std::size_t channels,
                        Band out, Ahead ahead) {
  constexpr std::size_t kInVector = kVectorBytes / 16;
  constexpr std::size_t kSums = std::min<std::size_t>(4, kBandRows / kInVector);
  alignas(16) std::array<std::uint8_t, 16> widening = {};
  widening.fill(0x80);
  for (std::size_t channel = 0; channel < channels; ++channel) {
    widening[4 * channel] = static_cast<std::uint8_t>(channel);
    widening[(4 * channel) + 2] = static_cast<std::uint8_t>(channel + channels);
  }
  const U8 pair_up = hn::LoadDup128(u8, widening.data());
  const std::size_t outputs = taps.size();
  const std::size_t pairs = fixed.pairs;
  const std::size_t far = kInVector > 1 ? kSums * in.stride : 0;

  for (std::size_t x = 0; x < outputs; ++x) {
    const std::uint32_t* weights = &fixed.weights[x * pairs];
    const std::size_t used = static_cast<std::size_t>(taps.count[x] + 1) / 2;
    const std::size_t start = static_cast<std::size_t>(taps.first[x]) * channels;
    for (std::size_t top = 0; top < kBandRows; top += kSums * kInVector) {
      std::array sums = {wide_half(), wide_half(), wide_half(), wide_half()};
      const std::uint8_t* from = in.data + (top * in.stride) + start;
      for (std::size_t k = 0; k < used; ++k, from += 2 * channels) {
        const I16 pair = wide_pair(weights[k]);
#pragma GCC unroll 4
        for (std::size_t y = 0; y < kSums; ++y) {
          const U8 words = hn::TableLookupBytesOr0(load_rows(from + (y * in.stride), far), pair_up);
          sums[y] = hn::Add(sums[y], multiply_pairs(hn::BitCast(i16, words), pair));
        }
      }
      HWY_ALIGN std::array<std::uint8_t, kVectorBytes> pixels;
      hn::Store(round_wide(sums[0], sums[1], sums[2], sums[3]), u8, pixels.data());
#pragma GCC unroll 8
      for (std::size_t y = 0; y < kSums * kInVector; ++y) {
        std::memcpy(out.data + ((top + y) * out.stride) + (x * channels),
                    &pixels[(y / kSums * 16) + (y % kSums * 4)], 4);
      }
    }
    ahead.step();
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
