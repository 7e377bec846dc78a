// Wraps the instructions that Highway 1.0 lacks, with portable equivalents. The file is included
// once for each instruction set, as Highway requires.
#if defined(DLCACHE_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DLCACHE_SIMD_INL
#undef DLCACHE_SIMD_INL
#else
#define DLCACHE_SIMD_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// A block is the span of bytes that one shuffle can reach. A vector has one or two blocks.
inline constexpr std::size_t kBlockBytes = HWY_TARGET == HWY_AVX3_DL ? 64 : 16;
inline constexpr std::size_t kBlocks = HWY_TARGET == HWY_AVX2 ? 2 : 1;
inline constexpr std::size_t kVectorBytes = kBlocks * kBlockBytes;

template <typename T>
using Tag = hn::FixedTag<T, kVectorBytes / sizeof(T)>;

inline constexpr Tag<std::uint8_t> u8;
inline constexpr Tag<std::uint16_t> u16;
inline constexpr Tag<std::int16_t> i16;
inline constexpr Tag<std::uint32_t> u32;
inline constexpr Tag<std::int32_t> i32;
inline constexpr Tag<float> f32;
inline constexpr hn::FixedTag<std::uint8_t, kBlockBytes> block;

using U8 = hn::Vec<Tag<std::uint8_t>>;
using U16 = hn::Vec<Tag<std::uint16_t>>;
using I16 = hn::Vec<Tag<std::int16_t>>;
using U32 = hn::Vec<Tag<std::uint32_t>>;
using I32 = hn::Vec<Tag<std::int32_t>>;
using F32 = hn::Vec<Tag<float>>;

// multiply_pairs: each lane of the result is a[2i] × b[2i] + a[2i + 1] × b[2i + 1]. With bytes, `a`
// is unsigned and `b` signed. pack: each 16 bytes hold a's lanes and then b's, saturated.
// pack_signed: the same, but saturated to signed bytes.
#if HWY_TARGET == HWY_AVX3_DL

HWY_INLINE I16 multiply_pairs(U8 a, U8 b) { return I16{_mm512_maddubs_epi16(a.raw, b.raw)}; }
HWY_INLINE I32 multiply_pairs(I16 a, I16 b) { return I32{_mm512_madd_epi16(a.raw, b.raw)}; }
HWY_INLINE U8 pack(I16 a, I16 b) { return U8{_mm512_packus_epi16(a.raw, b.raw)}; }
HWY_INLINE U8 pack_signed(I16 a, I16 b) { return U8{_mm512_packs_epi16(a.raw, b.raw)}; }
HWY_INLINE I16 pack(I32 a, I32 b) { return I16{_mm512_packs_epi32(a.raw, b.raw)}; }

#elif HWY_TARGET == HWY_AVX2

HWY_INLINE I16 multiply_pairs(U8 a, U8 b) { return I16{_mm256_maddubs_epi16(a.raw, b.raw)}; }
HWY_INLINE I32 multiply_pairs(I16 a, I16 b) { return I32{_mm256_madd_epi16(a.raw, b.raw)}; }
HWY_INLINE U8 pack(I16 a, I16 b) { return U8{_mm256_packus_epi16(a.raw, b.raw)}; }
HWY_INLINE U8 pack_signed(I16 a, I16 b) { return U8{_mm256_packs_epi16(a.raw, b.raw)}; }
HWY_INLINE I16 pack(I32 a, I32 b) { return I16{_mm256_packs_epi32(a.raw, b.raw)}; }

#elif HWY_TARGET == HWY_SSE4 || HWY_TARGET == HWY_SSSE3

HWY_INLINE I16 multiply_pairs(U8 a, U8 b) { return I16{_mm_maddubs_epi16(a.raw, b.raw)}; }
HWY_INLINE I32 multiply_pairs(I16 a, I16 b) { return I32{_mm_madd_epi16(a.raw, b.raw)}; }
HWY_INLINE U8 pack(I16 a, I16 b) { return U8{_mm_packus_epi16(a.raw, b.raw)}; }
HWY_INLINE U8 pack_signed(I16 a, I16 b) { return U8{_mm_packs_epi16(a.raw, b.raw)}; }
HWY_INLINE I16 pack(I32 a, I32 b) { return I16{_mm_packs_epi32(a.raw, b.raw)}; }

#else

/// Multiplies the even halves and the odd halves of each lane, and adds the two products. `a` is
/// widened as A, and `b` as B.
template <class A, class B, class V>
HWY_INLINE hn::Vec<B> multiply_halves(V a, V b) {
  constexpr int kHalf = sizeof(hn::TFromD<B>) * 4;
  const auto wide_a = hn::BitCast(A(), a);
  const auto wide_b = hn::BitCast(B(), b);
  const auto even = hn::Mul(hn::BitCast(B(), hn::ShiftRight<kHalf>(hn::ShiftLeft<kHalf>(wide_a))),
                            hn::ShiftRight<kHalf>(hn::ShiftLeft<kHalf>(wide_b)));
  return hn::Add(even, hn::Mul(hn::BitCast(B(), hn::ShiftRight<kHalf>(wide_a)),
                               hn::ShiftRight<kHalf>(wide_b)));
}

HWY_INLINE I16 multiply_pairs(U8 a, U8 b) {
  return multiply_halves<Tag<std::uint16_t>, Tag<std::int16_t>>(a, b);
}
HWY_INLINE I32 multiply_pairs(I16 a, I16 b) {
  return multiply_halves<Tag<std::int32_t>, Tag<std::int32_t>>(a, b);
}
HWY_INLINE U8 pack(I16 a, I16 b) {
  const hn::Half<Tag<std::uint8_t>> half;
  return hn::Combine(u8, hn::DemoteTo(half, b), hn::DemoteTo(half, a));
}
HWY_INLINE U8 pack_signed(I16 a, I16 b) {
  const hn::Half<Tag<std::int8_t>> half;
  return hn::BitCast(u8,
                     hn::Combine(Tag<std::int8_t>(), hn::DemoteTo(half, b), hn::DemoteTo(half, a)));
}
HWY_INLINE I16 pack(I32 a, I32 b) {
  const hn::Half<Tag<std::int16_t>> half;
  return hn::Combine(i16, hn::DemoteTo(half, b), hn::DemoteTo(half, a));
}

#endif

/// Returns the bytes at the offsets in `places`. Each offset must lie within its own block.
HWY_INLINE U8 shuffle(U8 bytes, U8 places) {
#if HWY_TARGET == HWY_AVX3_DL
  return U8{_mm512_permutexvar_epi8(places.raw, bytes.raw)};
#else
  return hn::TableLookupBytes(bytes, places);
#endif
}

/// Loads the first block from `first` and, if vectors have two blocks, the second from `second`.
HWY_INLINE U8 load_blocks(const std::uint8_t* first, [[maybe_unused]] const std::uint8_t* second) {
#if HWY_TARGET == HWY_AVX2
  return hn::Combine(u8, hn::LoadU(block, second), hn::LoadU(block, first));
#else
  return hn::LoadU(u8, first);
#endif
}

/// Stores what `load_blocks` loads. If the two blocks overlap, the second overwrites the first.
HWY_INLINE void store_blocks(U8 value, std::uint8_t* first, [[maybe_unused]] std::uint8_t* second) {
#if HWY_TARGET == HWY_AVX2
  hn::StoreU(hn::LowerHalf(block, value), block, first);
  hn::StoreU(hn::UpperHalf(block, value), block, second);
#else
  hn::StoreU(value, u8, first);
#endif
}

/// Makes the compiler compute `sum` at this point. In an unrolled loop, GCC would otherwise compute
/// every term before it adds any, and run out of registers.
template <class V>
HWY_INLINE void settle([[maybe_unused]] V& sum) {
#if HWY_TARGET == HWY_AVX2
  asm("" : "+x"(sum.raw));
#endif
}

/// Works like Highway's NearestInt, but a value that is out of range gives an arbitrary result.
HWY_INLINE I32 nearest_int(F32 value) {
#if HWY_TARGET == HWY_AVX3_DL
  return I32{_mm512_cvtps_epi32(value.raw)};
#elif HWY_TARGET == HWY_AVX2
  return I32{_mm256_cvtps_epi32(value.raw)};
#else
  return hn::NearestInt(value);
#endif
}

/// Returns a vector whose even words are `low` and whose odd words are `high`.
HWY_INLINE I16 word_pairs(int low, int high) {
  return hn::BitCast(i16, hn::Set(i32, (high << 16) | (low & 0xffff)));
}

// These widen bytes to words and back without a shuffle, by keeping even and odd bytes apart.
HWY_INLINE U16 even_bytes(U8 bytes) { return hn::And(hn::BitCast(u16, bytes), hn::Set(u16, 255)); }
HWY_INLINE U16 odd_bytes(U8 bytes) { return hn::ShiftRight<8>(hn::BitCast(u16, bytes)); }
HWY_INLINE U8 join_bytes(U16 even, U16 odd) {
  return hn::BitCast(u8, hn::Or(even, hn::ShiftLeft<8>(odd)));
}

// These widen the two halves of each 16 bytes, in the order that `pack` reverses. The bytes become
// the low bytes of the words or, for the shifted ones, the high bytes.
HWY_INLINE std::array<I16, 2> unpack(U8 bytes) {
  return {hn::BitCast(i16, hn::InterleaveLower(u8, bytes, hn::Zero(u8))),
          hn::BitCast(i16, hn::InterleaveUpper(u8, bytes, hn::Zero(u8)))};
}
HWY_INLINE std::array<U16, 2> unpack_shifted(U8 bytes) {
  return {hn::ZipLower(u16, hn::Zero(u8), bytes), hn::ZipUpper(u16, hn::Zero(u8), bytes)};
}

/// Converts the even words and the odd words to floats. The words must be below 32768.
HWY_INLINE std::array<F32, 2> to_floats(U16 words) {
  const I32 pairs = hn::BitCast(i32, words);
  return {hn::ConvertTo(f32, hn::And(pairs, hn::Set(i32, 0xffff))),
          hn::ConvertTo(f32, hn::ShiftRight<16>(pairs))};
}

/// Reverses `to_floats`, rounding to the nearest integer.
HWY_INLINE U16 to_words(F32 even, F32 odd) {
  return hn::BitCast(u16, hn::Or(nearest_int(even), hn::ShiftLeft<16>(nearest_int(odd))));
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
