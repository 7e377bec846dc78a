// Samples uint8 pixels at any byte offsets, bilinearly or by copying. The file is included once for
// each instruction set, as Highway requires.
#if defined(DLCACHE_SAMPLE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DLCACHE_SAMPLE_INL
#undef DLCACHE_SAMPLE_INL
#else
#define DLCACHE_SAMPLE_INL
#endif

#include <array>
#include <cstring>

#include "kernels/gather.hpp"
#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {

/// This many pixels are sampled at a time.
inline constexpr std::size_t kPixels = kVectorBytes / 4;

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

inline constexpr std::array kShuffles = {Shuffles(1), Shuffles(2), Shuffles(3), Shuffles(4)};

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

/// Takes coordinates with 16 bits of fraction. Returns the left and right weights as bytes that sum
/// to -128, followed by the lower weight out of 32768.
HWY_INLINE I32 weights_of(I32 x, I32 y) {
  const U16 fractions = hn::OddEven(hn::BitCast(u16, hn::ShiftLeft<16>(y)), hn::BitCast(u16, x));
  const I16 far =
      hn::MulFixedPoint15(hn::BitCast(i16, hn::ShiftRight<1>(fractions)), word_pairs(128, 32767));
  // w × -255 has w in its low byte and -w in its high one.
  return hn::BitCast(i32, hn::Xor(hn::Mul(far, word_pairs(-255, 1)), word_pairs(128, 0)));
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

/// Blends `count` pixels of up to four channels, rounded up to whole vectors, and may write 12
/// bytes past those. It reads 8 bytes at each offset, and 8 in the row below. `all_weights` is
/// aligned.
HWY_INLINE void blend_taps(const PixelView& from, const std::int32_t* offsets,
                           const std::int32_t* all_weights, std::size_t count, std::uint8_t* out) {
  const auto channels = static_cast<std::size_t>(from.channels);
  const U8 pair_up = hn::LoadDup128(u8, kShuffles[channels - 1].pair_up.data());
  const U8 close_up = hn::LoadDup128(u8, kShuffles[channels - 1].close_up.data());
  const auto* upper = from.row<std::uint8_t>(0);
  const auto* lower = from.row<std::uint8_t>(1);
  for (std::size_t i = 0; i < count; i += kPixels, out += kPixels * channels) {
    const U8 weights = hn::BitCast(u8, hn::Load(i32, &all_weights[i]));
    const U8 pixels = pack(blend_two<0>(upper, lower, &offsets[i], weights, pair_up),
                           blend_two<2>(upper, lower, &offsets[i], weights, pair_up));
    store_blocks(hn::TableLookupBytes(pixels, close_up), out, out + (4 * channels));
  }
}

/// Copies the pixel at each offset, as `move_pixel` does.
template <std::size_t kMove>
HWY_INLINE void copy_taps(const PixelView& from, const std::int32_t* offsets, std::size_t count,
                          std::uint8_t* out) {
  const auto channels = static_cast<std::size_t>(from.channels);
  const std::byte* base = from.data;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i, out += channels) {
    move_pixel<kMove>(base + offsets[i], channels, out);
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
