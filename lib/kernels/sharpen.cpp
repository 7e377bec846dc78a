#include "kernels/sharpen.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/mirror.hpp"
#include "kernels/rounding.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sharpen.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {

/// Computes value × `gain` + (the neighbours' sum - 8 × value) × `outer`, in sixteenths of a level.
/// `count` is at least one vector, and each row has another pixel on both sides.
void sharpen_bytes(std::array<const std::uint8_t*, 3> rows, std::size_t channels, std::size_t count,
                   float gain, float outer, std::uint8_t* out) {
  const I16 own_weight = hn::Set(i16, to_pixel<std::int16_t>(gain * 4096));
  const I16 outer_weight = hn::Set(i16, to_pixel<std::int16_t>(outer * 32768));
  const auto finish = [&](U16 high_bytes, I16 around) HWY_ATTR {
    const I16 own = hn::BitCast(i16, hn::ShiftRight<1>(high_bytes));
    const I16 sum = hn::SaturatedAdd(hn::MulFixedPoint15(own, own_weight),
                                     hn::MulFixedPoint15(hn::Sub(around, own), outer_weight));
    return hn::MulFixedPoint15(sum, hn::Set(i16, 32768 / 16));
  };
  for (std::size_t next = 0; next < count; next += kVectorBytes) {
    const std::size_t x = std::min(next, count - kVectorBytes);
    I16 low = hn::Zero(i16);
    I16 high = hn::Zero(i16);
    const auto add = [&](const std::uint8_t* first, const std::uint8_t* second) HWY_ATTR {
      const U8 a = hn::LoadU(u8, first + x);
      const U8 b = hn::LoadU(u8, second + x);
      low = hn::Add(low, multiply_pairs(hn::InterleaveLower(u8, a, b), hn::Set(u8, 16)));
      high = hn::Add(high, multiply_pairs(hn::InterleaveUpper(u8, a, b), hn::Set(u8, 16)));
    };
    add(rows[0], rows[2]);
    for (const std::uint8_t* row : rows) {
      add(row - channels, row + channels);
    }
    const auto own = unpack_shifted(hn::LoadU(u8, rows[1] + x));
    hn::StoreU(pack(finish(own[0], low), finish(own[1], high)), u8, out + x);
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(sharpen_bytes);

namespace {

/// Shorter rows go to floats on every instruction set, so that the results are the same.
constexpr std::int64_t kMinFixedBytes = 32;

/// Writes `count` values. Their neighbours in each row are `left` and `right` values away.
template <typename T>
void sharpen_floats(std::array<const T*, 3> rows, std::int64_t left, std::int64_t right,
                    std::int64_t count, float centre, float outer, T* out) {
  using Sum = std::conditional_t<std::is_integral_v<T>, std::int32_t, float>;
  for (std::int64_t x = 0; x < count; ++x) {
    Sum around = rows[0][x] + rows[2][x];
    for (const T* row : rows) {
      around += row[x + left] + row[x + right];
    }
    // A NaN times a weight of 0 would still be a NaN.
    out[x] = to_pixel<T>((centre == 0 ? 0 : centre * static_cast<float>(rows[1][x])) +
                         (outer == 0 ? 0 : outer * static_cast<float>(around)));
  }
}

template <typename T>
void sharpen_as(const PixelView& source, float centre, float outer, bool keeps_border,
                const Canvas& target) {
  const std::int64_t channels = source.channels;
  const std::int64_t inner = std::max<std::int64_t>(source.width - 2, 0) * channels;
  const float gain = centre + (8 * outer);
  const bool fixed_point = inner >= kMinFixedBytes && std::abs(outer) <= 1 && std::abs(gain) < 8;
  for (std::int64_t y = 0; y < source.height; ++y) {
    T* out = target.row<T>(y);
    if (keeps_border && (y == 0 || y == source.height - 1)) {
      std::copy_n(source.row<T>(y), source.width * channels, out);
      continue;
    }
    const std::array rows = {source.row<T>(mirror(y - 1, source.height)), source.row<T>(y),
                             source.row<T>(mirror(y + 1, source.height))};
    const auto from = [&](std::int64_t at) {
      return std::array{rows[0] + at, rows[1] + at, rows[2] + at};
    };
    for (const std::int64_t x : {std::int64_t{0}, source.width - 1}) {
      const std::int64_t at = x * channels;
      const std::int64_t inwards = (mirror(x - 1, source.width) * channels) - at;
      if (keeps_border) {
        std::copy_n(rows[1] + at, channels, out + at);
      } else {
        sharpen_floats(from(at), inwards, inwards, channels, centre, outer, out + at);
      }
    }
    if constexpr (sizeof(T) == 1) {
      if (fixed_point) {
        HWY_DYNAMIC_DISPATCH(sharpen_bytes)(from(channels), static_cast<std::size_t>(channels),
                                            static_cast<std::size_t>(inner), gain, outer,
                                            out + channels);
        continue;
      }
    }
    sharpen_floats(from(channels), -channels, channels, inner, centre, outer, out + channels);
  }
}

}  // namespace

void sharpen(const PixelView& source, float centre, float outer, bool keeps_border,
             const Canvas& target) {
  with_pixel_type(source.dtype, [&]<typename T>(T /*type*/) {
    sharpen_as<T>(source, centre, outer, keeps_border, target);
  });
}

}  // namespace dlcache
#endif
