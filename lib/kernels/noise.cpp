// The Box–Muller transform of a hashed counter. Each pair of elements in a row takes 20 bits for a
// radius, which reaches 5.4 sigma, and 12 for an angle. To give the same result on every
// instruction set, nothing here uses a fused multiply-add or an approximate instruction.
#include "kernels/noise.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/random.hpp"
#include "kernels/avx512.hpp"
#include "kernels/rounding.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/noise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

constexpr std::size_t kPairs = kVectorBytes / 4;
/// How many values are drawn at a time.
constexpr std::size_t kBatch = 1024;
/// One sigma in a drawn value.
constexpr float kSigma = 4096;

using Normals = std::array<std::int16_t, kBatch>;

/// Two rounds of shifting and multiplying. The key enters between them, so that rows whose counters
/// overlap still have nothing in common.
HWY_INLINE U32 hash(U32 counter, U32 key) {
  U32 x = hn::Mul(hn::Xor(counter, hn::ShiftRight<16>(counter)), hn::Set(u32, 0x85ebca6bU));
  x = hn::Add(x, key);
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<13>(x)), hn::Set(u32, 0xc2b2ae35U));
  return hn::Xor(x, hn::ShiftRight<16>(x));
}

/// Each 32-bit lane's low word, twice.
template <typename V>
HWY_INLINE I16 low_word_twice(V lanes) {
  alignas(16) static constexpr std::array<std::uint8_t, 16> kOrder = {0, 1, 0, 1, 4,  5,  4,  5,
                                                                      8, 9, 8, 9, 12, 13, 12, 13};
  return hn::BitCast(
      i16, hn::TableLookupBytes(hn::BitCast(u8, lanes), hn::LoadDup128(u8, kOrder.data())));
}

/// -2 ln(u) × kSigma², for the u between 0 and 1 that the high 20 bits give.
HWY_INLINE F32 squared_radius(U32 bits) {
  constexpr float kScale = 2 * std::numbers::ln2_v<float> * kSigma * kSigma;
  const I32 odd = hn::BitCast(i32, hn::Or(hn::ShiftRight<11>(bits), hn::Set(u32, 1)));
  // Read as an integer, a float is its own logarithm but for a bulge between powers of two.
  const I32 below_one =
      hn::Sub(hn::Set(i32, (127 + 21) << 23), hn::BitCast(i32, hn::ConvertTo(f32, odd)));
  const F32 t = hn::ConvertTo(f32, hn::And(below_one, hn::Set(i32, 0x7fffff)));
  const auto times = [](F32 x, float factor)
                         HWY_ATTR { return hn::Mul(x, hn::Set(f32, kScale * factor)); };
  // The bulge is -log2(1 - t / 2) - t, with t out of 2^23. These terms match it to within 0.0002.
  const F32 square = hn::Mul(t, t);
  const F32 curve = hn::Mul(square, hn::Add(times(square, 0x1p-92F * 0.078218F),
                                            hn::Set(f32, kScale * 0x1p-46F * 0.202997F)));
  const F32 line =
      hn::Sub(times(hn::ConvertTo(f32, below_one), 0x1p-23F), times(t, 0x1p-23F * 0.281215F));
  return hn::Add(line, curve);
}

/// The cosine and sine, out of 32768, of the angle that each lane's low 12 bits give.
HWY_INLINE I16 direction(U32 bits) {
  const I16 phases = hn::BitCast(i16, hn::Set(u32, ((16384U + 8) << 16U) | 8U));
  const I16 angle = hn::Add(hn::ShiftLeft<4>(low_word_twice(bits)), phases);
  const I16 from_right_angle = hn::Sub(hn::Set(i16, 16384), hn::Abs(angle));
  // sin(x × π / 2) for x from -1 to 1, to within 0.0002.
  const I16 x = hn::Add(from_right_angle, from_right_angle);
  const I16 square = hn::MulFixedPoint15(x, x);
  I16 sum = hn::Add(hn::MulFixedPoint15(square, hn::Set(i16, 2383)), hn::Set(i16, -21077));
  sum = hn::Add(hn::MulFixedPoint15(square, sum), hn::Set(i16, 18698));
  return hn::SaturatedAdd(x, hn::MulFixedPoint15(x, sum));
}

/// The values of a row from element `first` on. Short loops keep more vectors in flight than one
/// long loop would.
void draw(std::uint64_t row_key, std::size_t first, std::size_t pairs, Normals& normals) {
  constexpr std::uint32_t kGolden = 0x9e3779b9U;
  HWY_ALIGN std::array<std::uint32_t, kBatch / 2> bits;
  HWY_ALIGN std::array<float, kBatch / 2> squares;
  const U32 key = hn::Set(u32, static_cast<std::uint32_t>(row_key >> 32U));
  U32 counter = hn::Mul(hn::Iota(u32, static_cast<std::uint32_t>(row_key + (first / 2))),
                        hn::Set(u32, kGolden));
#pragma GCC unroll 2
  for (std::size_t i = 0; i < pairs; i += kPairs) {
    hn::Store(hash(counter, key), u32, &bits[i]);
    counter = hn::Add(counter, hn::Set(u32, static_cast<std::uint32_t>(kGolden * kPairs)));
  }
#pragma GCC unroll 2
  for (std::size_t i = 0; i < pairs; i += kPairs) {
    hn::Store(squared_radius(hn::Load(u32, &bits[i])), f32, &squares[i]);
  }
#pragma GCC unroll 2
  for (std::size_t i = 0; i < pairs; i += kPairs) {
    const I16 radius = low_word_twice(nearest_int(hn::Sqrt(hn::Load(f32, &squares[i]))));
    hn::Store(hn::MulFixedPoint15(radius, direction(hn::Load(u32, &bits[i]))), i16,
              &normals[2 * i]);
  }
}

template <typename T>
void add_in_floats(const Normals& normals, std::size_t count, float mean, float sigma, T* values) {
  for (std::size_t x = 0; x < count; ++x) {
    const float noise = (static_cast<float>(normals[x]) * (sigma / kSigma)) + mean;
    values[x] = to_pixel<T>(static_cast<float>(values[x]) + noise);
  }
}

/// The noise is scaled to sixteenths of a level, which must fit in a word.
void add_in_words(const Normals& normals, std::size_t count, float mean, float sigma,
                  std::uint8_t* values) {
  const auto gain = to_pixel<std::int16_t>(sigma * (16 * 65536 / kSigma));
  const auto offset = to_pixel<std::int16_t>((mean + 0.5F) * 16);
  const hn::Half<Tag<std::uint8_t>> half;
  std::size_t x = 0;
#pragma GCC unroll 2
  for (; x + (2 * kPairs) <= count; x += 2 * kPairs) {
    const I16 noise = hn::MulHigh(hn::Load(i16, &normals[x]), hn::Set(i16, gain));
    const I16 noisy = hn::Add(hn::PromoteTo(i16, hn::LoadU(half, values + x)),
                              hn::ShiftRight<4>(hn::Add(noise, hn::Set(i16, offset))));
    hn::StoreU(hn::DemoteTo(half, noisy), half, values + x);
  }
  for (; x < count; ++x) {
    const int noise = (((normals[x] * gain) >> 16U) + offset) >> 4U;
    values[x] = static_cast<std::uint8_t>(std::clamp(values[x] + noise, 0, 255));
  }
}

}  // namespace

void add_any_noise(const Canvas& canvas, float mean, float sigma, std::uint64_t seed) {
  const bool in_words =
      canvas.dtype == DType::uint8 && std::abs(sigma) < 128 && std::abs(mean) < 1024;
  const auto length = static_cast<std::size_t>(canvas.width * canvas.channels);
  HWY_ALIGN Normals normals;
  Random row_keys{seed};
  for (std::int64_t y = 0; y < canvas.height; ++y) {
    const std::uint64_t row_key = row_keys.bits();
    for (std::size_t x = 0; x < length; x += kBatch) {
      const std::size_t count = std::min(kBatch, length - x);
      draw(row_key, x, (count + 1) / 2, normals);
      if (in_words) {
        add_in_words(normals, count, mean, sigma, canvas.row<std::uint8_t>(y) + x);
      } else {
        with_pixel_type(canvas.dtype, [&]<typename T>(T /*type*/) {
          add_in_floats(normals, count, mean, sigma, canvas.row<T>(y) + x);
        });
      }
    }
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(add_any_noise);

void add_noise(const Canvas& canvas, float mean, float sigma, std::uint64_t seed) {
  HWY_DYNAMIC_DISPATCH(add_any_noise)(canvas, mean, sigma, seed);
}

}  // namespace dlcache
#endif
