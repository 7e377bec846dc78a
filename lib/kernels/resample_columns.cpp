// A band of rows is transposed, so that a vector holds one byte of each of its rows. A tap is then
// one multiplication of whole vectors, with no shuffle. In between, levels are signed: 0 is stored
// as -128. That leaves room in 16 bits for the overshoot on both sides.
#include "kernels/resample_columns.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "base/per_thread.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/resample_columns.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

/// As many rows are transposed at a time as a vector has bytes.
constexpr std::size_t kRows = kVectorBytes;
/// A transposed pixel is three vectors of bytes, or six of words.
constexpr std::size_t kPixelBytes = 3 * kVectorBytes;
constexpr std::size_t kWords = kVectorBytes / 2;

struct Scratch {
  std::vector<std::uint8_t> pixels;
};

/// Transposes the first 8 bytes of each block of `load(0)` to `load(15)`, into 8 vectors. All 16
/// bytes at once would not fit in the registers.
template <typename Load>
HWY_INLINE std::array<U8, 8> transposed(const Load& load) {
  std::array<U8, 8> now;
  for (std::size_t i = 0; i < 8; ++i) {
    now[i] = hn::InterleaveLower(u8, load(i), load(i + 8));
  }
  for (int round = 0; round < 3; ++round) {
    const std::array<U8, 8> before = now;
    for (std::size_t i = 0; i < 4; ++i) {
      now[2 * i] = hn::InterleaveLower(u8, before[i], before[i + 4]);
      now[(2 * i) + 1] = hn::InterleaveUpper(u8, before[i], before[i + 4]);
    }
  }
  return now;
}

/// Writes signed levels × 256.
HWY_NOINLINE void transpose_rows(Band band, std::size_t bytes, std::int16_t* out) {
  for (std::size_t x = 0; x < bytes; x += 8) {
    const auto load = [&](std::size_t y) HWY_ATTR {
      return load_blocks(band.row<std::uint8_t>(y) + x, band.row<std::uint8_t>(y + kRows - 16) + x);
    };
    for (const U8 column : transposed(load)) {
      for (const U16 half : unpack_shifted(hn::Xor(column, hn::Set(u8, 128)))) {
        hn::Store(hn::BitCast(i16, half), i16, out);
        out += kWords;
      }
    }
  }
}

/// Writes the weighted sum of `taps` transposed pixels, as signed bytes.
HWY_INLINE void blend_pixel(const std::int16_t* pixels, const std::int32_t* weights,
                            std::size_t taps, std::uint8_t* out) {
  const auto product = [&](std::size_t k, std::size_t i) HWY_ATTR {
    return hn::MulFixedPoint15(hn::Load(i16, pixels + (k * kPixelBytes) + (i * kWords)),
                               hn::BitCast(i16, hn::Set(i32, weights[k])));
  };
  std::array sums = {product(0, 0), product(0, 1), product(0, 2),
                     product(0, 3), product(0, 4), product(0, 5)};
  for (std::size_t k = 1; k < taps; ++k) {
    for (std::size_t i = 0; i < sums.size(); ++i) {
      sums[i] = hn::Add(sums[i], product(k, i));
    }
  }
  const auto level = [&](std::size_t i) HWY_ATTR {
    return hn::MulFixedPoint15(sums[i], hn::Set(i16, 32768 / 128));
  };
  for (std::size_t i = 0; i < 3; ++i) {
    hn::Store(pack_signed(level(2 * i), level((2 * i) + 1)), u8, out + (i * kVectorBytes));
  }
}

/// Sixteen pixels at a time are blended and transposed back, while they are in the cache.
HWY_NOINLINE void blend_pixels(const std::int16_t* pixels, const Taps& columns,
                               const WordTaps& words, Band out) {
  HWY_ALIGN std::array<std::uint8_t, (16 * kPixelBytes) + 8> blended = {};
  const std::span<const std::int32_t> first = columns.first;
  // Every pixel takes the same number of taps, so that the loop is predictable.
  const std::size_t taps = words.taps;
  const std::size_t step = columns.width;
  const std::int32_t* weights = words.weights.data();
  for (std::size_t left = 0; left < first.size(); left += 16) {
    const std::size_t count = std::min<std::size_t>(16, first.size() - left);
    for (std::size_t i = 0; i < count; ++i, weights += step) {
      blend_pixel(pixels + (kPixelBytes * static_cast<std::size_t>(first[left + i])), weights, taps,
                  &blended[i * kPixelBytes]);
    }
#pragma GCC unroll 1
    for (std::size_t part = 0; part < 6; ++part) {
      const std::size_t x = part / 2 * 16;
      const std::size_t top = part % 2 * 8;
      const auto load = [&](std::size_t i) HWY_ATTR {
        return hn::LoadU(u8, &blended[((x + i) * kVectorBytes) + top]);
      };
      for (std::uint8_t* to = out.row<std::uint8_t>(top) + (3 * left) + x;
           const U8 rows : transposed(load)) {
        store_blocks(hn::Xor(rows, hn::Set(u8, 128)), to, to + ((kRows - 16) * out.stride));
        to += out.stride;
      }
    }
  }
}

}  // namespace

void resample_any_rgb_columns(Band in, std::size_t height, std::size_t width, const Taps& columns,
                              const WordTaps& words, Band out) {
  const Band memory(per_thread<Scratch>().pixels, (width + WordTaps::kMaxTaps) * 2 * kPixelBytes,
                    1);
  for (std::size_t top = 0; top < height; top += kRows) {
    transpose_rows(in, 3 * width, memory.row<std::int16_t>(0));
    blend_pixels(memory.row<std::int16_t>(0), columns, words, out);
    in.data += kRows * in.stride;
    out.data += kRows * out.stride;
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(resample_any_rgb_columns);

void resample_rgb_columns(Band in, std::size_t height, std::size_t width, const Taps& columns,
                          const WordTaps& words, Band out) {
  HWY_DYNAMIC_DISPATCH(resample_any_rgb_columns)(in, height, width, columns, words, out);
}

}  // namespace dlcache
#endif
