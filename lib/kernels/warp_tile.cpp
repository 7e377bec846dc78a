// A few rows of a tile at a time take two loops: one finds their taps, and one reads and blends
// them.
#include "kernels/warp_tile.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/per_thread.hpp"
#include "kernels/gather.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/warp_tile.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

constexpr std::size_t kPixels = kVectorBytes / 4;
constexpr std::int64_t kBandRows = 8;
/// How many pixels after a run can be written with it.
constexpr std::int64_t kOverrun = 24;

struct RunTaps {
  HWY_ALIGN std::array<std::int32_t, WarpTile::kWidth> offsets;
  /// The left and right weights as bytes that sum to -128, then the lower weight out of 32768.
  HWY_ALIGN std::array<std::int32_t, WarpTile::kWidth> weights;
};

struct Scratch {
  std::vector<std::uint8_t> aside;
};

using BandTaps = std::array<RunTaps, kBandRows>;
using Shuffle = std::array<std::uint8_t, 16>;

struct Shuffles {
  /// Puts each channel's left and right values side by side, in both halves of a block.
  Shuffle pair_up = {};
  /// Closes the gaps between four pixels of four bytes.
  Shuffle close_up = {};

  constexpr explicit Shuffles(std::size_t channels) {
    for (std::size_t i = 0; i < 16; ++i) {
      pair_up[i] = static_cast<std::uint8_t>((i / 8 * 8) + (i % 8 / 2) + (i % 2 * channels));
      close_up[i] = static_cast<std::uint8_t>(((i / channels * 4) + (i % channels)) % 16);
    }
  }
};

constexpr std::array kShuffles = {Shuffles(1), Shuffles(2), Shuffles(3), Shuffles(4)};

/// Fills one half of a block with the word at byte `kFirst`, and the other with the next pixel's.
template <std::size_t kFirst>
HWY_INLINE U8 spread(U8 weights) {
  static constexpr Shuffle kSpread = [] {
    Shuffle order = {};
    for (std::size_t i = 0; i < 16; ++i) {
      order[i] = static_cast<std::uint8_t>(kFirst + (i / 8 * 4) + (i % 2));
    }
    return order;
  }();
  return hn::TableLookupBytes(weights, hn::LoadDup128(u8, kSpread.data()));
}

HWY_INLINE I16 word_pairs(int low, int high) {
  return hn::BitCast(i16, hn::Set(i32, (high << 16) | (low & 0xffff)));
}

HWY_INLINE I32 weights_of(I32 x, I32 y) {
  const U16 fractions = hn::OddEven(hn::BitCast(u16, hn::ShiftLeft<16>(y)), hn::BitCast(u16, x));
  const I16 far =
      hn::MulFixedPoint15(hn::BitCast(i16, hn::ShiftRight<1>(fractions)), word_pairs(128, 32767));
  // w × -255 has w in its low byte and -w in its high one.
  return hn::BitCast(i32, hn::Xor(hn::Mul(far, word_pairs(-255, 1)), word_pairs(128, 0)));
}

/// For the band that starts `top` rows into the tile. It may reach past the tile and the spans,
/// since every tap is clamped.
template <bool kBilinear, bool kPerspective>
HWY_NOINLINE void find_taps(const WarpTile& tile, float top, BandTaps& band) {
  const std::array<float, 9> m = tile.to_footprint;
  const PixelView& from = tile.footprint;
  const I32 right = hn::Set(i32, static_cast<std::int32_t>(from.width - 1) * WarpTile::kOnePixel);
  const I32 bottom = hn::Set(i32, static_cast<std::int32_t>(from.height - 1) * WarpTile::kOnePixel);
  const I32 channels = hn::Set(i32, static_cast<std::int32_t>(from.channels));
  const I32 stride = hn::Set(i32, static_cast<std::int32_t>(from.stride));
  const I32 next_x = nearest_int(hn::Set(f32, m[1]));
  const I32 next_y = nearest_int(hn::Set(f32, m[4]));
  const auto width = static_cast<std::size_t>(tile.columns.size());
  for (std::size_t i = 0; i < width; i += kPixels) {
    const F32 columns = hn::Add(hn::Iota(f32, 0), hn::Set(f32, static_cast<float>(i)));
    F32 row = hn::Set(f32, top);
    const auto coordinate = [&](std::size_t at) HWY_ATTR {
      return hn::MulAdd(row, hn::Set(f32, m[at + 1]),
                        hn::MulAdd(columns, hn::Set(f32, m[at]), hn::Set(f32, m[at + 2])));
    };
    I32 across = nearest_int(coordinate(0));
    I32 down = nearest_int(coordinate(3));
    for (RunTaps& taps : band) {
      if constexpr (kPerspective) {
        across = nearest_int(hn::Div(coordinate(0), coordinate(6)));
        down = nearest_int(hn::Div(coordinate(3), coordinate(6)));
        row = hn::Add(row, hn::Set(f32, 1));
      }
      const I32 x = hn::Clamp(across, hn::Zero(i32), right);
      const I32 y = hn::Clamp(down, hn::Zero(i32), bottom);
      hn::Store(
          hn::Add(hn::Mul(hn::ShiftRight<16>(x), channels), hn::Mul(hn::ShiftRight<16>(y), stride)),
          i32, &taps.offsets[i]);
      if constexpr (kBilinear) {
        hn::Store(weights_of(x, y), i32, &taps.weights[i]);
      }
      across = hn::Add(across, next_x);
      down = hn::Add(down, next_y);
    }
  }
}

/// Eight bytes from `base` plus each offset: 0 and 1 for the first block, 4 and 5 for a second.
HWY_INLINE U8 load_halves(const std::uint8_t* base, const std::int32_t* offsets) {
#if HWY_TARGET == HWY_AVX2
  // A broadcast from memory and a blend need no shuffle unit.
  const auto everywhere = [&](std::size_t i) HWY_ATTR {
    std::int64_t bytes = 0;
    std::memcpy(&bytes, base + offsets[i], 8);
    return _mm256_set1_epi64x(bytes);
  };
  return U8{_mm256_blend_epi32(_mm256_blend_epi32(everywhere(0), everywhere(1), 0xcc),
                               _mm256_blend_epi32(everywhere(4), everywhere(5), 0xcc), 0xf0)};
#else
  const hn::Half<Tag<std::uint8_t> > half;
  return hn::Combine(u8, hn::LoadU(half, base + offsets[1]), hn::LoadU(half, base + offsets[0]));
#endif
}

/// Pixels `kFirst` and `kFirst + 1` of each block's four, as four words each.
template <std::size_t kFirst>
HWY_INLINE I16 blend_two(const std::uint8_t* upper, const std::uint8_t* lower,
                         const std::int32_t* offsets, U8 weights, U8 pair_up) {
  const U8 across = spread<4 * kFirst>(weights);
  const I16 down = hn::BitCast(i16, spread<(4 * kFirst) + 2>(weights));
  const I16 above =
      multiply_pairs(hn::TableLookupBytes(load_halves(upper, offsets + kFirst), pair_up), across);
  const I16 below =
      multiply_pairs(hn::TableLookupBytes(load_halves(lower, offsets + kFirst), pair_up), across);
  const I16 sum = hn::Add(above, hn::MulFixedPoint15(hn::Sub(below, above), down));
  return hn::MulFixedPoint15(sum, hn::Set(i16, 32768 / -128));
}

HWY_INLINE void blend_taps(const PixelView& from, const RunTaps& taps, std::size_t count,
                           std::uint8_t* out) {
  const auto channels = static_cast<std::size_t>(from.channels);
  const U8 pair_up = hn::LoadDup128(u8, kShuffles[channels - 1].pair_up.data());
  const U8 close_up = hn::LoadDup128(u8, kShuffles[channels - 1].close_up.data());
  const auto* upper = from.row<std::uint8_t>(0);
  const auto* lower = from.row<std::uint8_t>(1);
  for (std::size_t i = 0; i < count; i += kPixels, out += kPixels * channels) {
    const U8 weights = hn::BitCast(u8, hn::Load(i32, &taps.weights[i]));
    const U8 pixels = pack(blend_two<0>(upper, lower, &taps.offsets[i], weights, pair_up),
                           blend_two<2>(upper, lower, &taps.offsets[i], weights, pair_up));
    store_blocks(hn::TableLookupBytes(pixels, close_up), out, out + (4 * channels));
  }
}

template <std::size_t kMove>
HWY_INLINE void copy_taps(const PixelView& from, const RunTaps& taps, std::size_t count,
                          std::uint8_t* out) {
  const auto channels = static_cast<std::size_t>(from.channels);
  const std::byte* base = from.data;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i, out += channels) {
    move_pixel<kMove>(base + taps.offsets[i], channels, out);
  }
}

template <bool kBilinear, bool kPerspective>
void warp_rows(const WarpTile& tile, std::span<const Slice> spans, const Canvas& target,
               const PixelView& next) {
  const std::int64_t share = (next.height + tile.rows.size() - 1) / tile.rows.size();
  const PixelView from = tile.footprint;
  const Slice columns = tile.columns;
  BandTaps band;
  std::vector<std::uint8_t>& aside = per_thread<Scratch>().aside;
  aside.resize(std::max(aside.size(),
                        static_cast<std::size_t>(from.channels * (WarpTile::kWidth + kOverrun))));
  for (std::int64_t row = 0; row < tile.rows.size(); ++row) {
    prefetch_rows(next, row * share, share);
    if (row % kBandRows == 0) {
      find_taps<kBilinear, kPerspective>(tile, static_cast<float>(row), band);
    }
    const Slice span = spans[static_cast<std::size_t>(tile.rows.start + row)];
    const Slice run{std::max(span.start, columns.start), std::min(span.stop, columns.stop)};
    if (run.size() <= 0) {
      continue;
    }
    // Whole vectors are written from the tile's left edge on, so a span's ends are made aside.
    std::uint8_t* place =
        target.row<std::uint8_t>(tile.rows.start + row) + (run.start * from.channels);
    const bool in_place = run.start == columns.start && run.stop + kOverrun <= span.stop;
    const RunTaps& taps = band[static_cast<std::size_t>(row % kBandRows)];
    const auto count = static_cast<std::size_t>(run.stop - columns.start);
    std::uint8_t* out = in_place ? place : aside.data();
    if constexpr (kBilinear) {
      blend_taps(from, taps, count, out);
    } else if (from.channels <= 4) {
      copy_taps<4>(from, taps, count, out);
    } else if (from.channels <= 8) {
      copy_taps<8>(from, taps, count, out);
    } else {
      copy_taps<16>(from, taps, count, out);
    }
    if (!in_place) {
      std::copy_n(aside.begin() + ((run.start - columns.start) * from.channels),
                  run.size() * from.channels, place);
    }
  }
}

}  // namespace

void warp_any_tile(const WarpTile& tile, bool bilinear, std::span<const Slice> spans,
                   const Canvas& target, const PixelView& next) {
  constexpr std::array kKernels = {warp_rows<false, false>, warp_rows<false, true>,
                                   warp_rows<true, false>, warp_rows<true, true>};
  const bool perspective = tile.to_footprint[6] != 0 || tile.to_footprint[7] != 0;
  kKernels[(bilinear ? 2U : 0U) + (perspective ? 1U : 0U)](tile, spans, target, next);
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(warp_any_tile);

void warp_tile(const WarpTile& tile, bool bilinear, std::span<const Slice> spans,
               const Canvas& target, const PixelView& next) {
  HWY_DYNAMIC_DISPATCH(warp_any_tile)(tile, bilinear, spans, target, next);
}

}  // namespace dlcache
#endif
