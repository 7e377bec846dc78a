// A block is made in three passes over its plane: its residuals, their codes, and their groups.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "kernels/packed_cells.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pack_cell.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

constexpr std::size_t kWidth = kCellWidth;
constexpr std::size_t kArea = kCellWidth * kCellHeight;
constexpr std::size_t kGroups = kArea / 8;

template <typename T>
using Plane = std::array<T, kArea>;
using Codes = std::array<std::uint8_t, kGroups>;

/// Works like `take_plane`, for one row of a three-channel cell of full width.
template <typename T>
HWY_INLINE void take_rgb_row(const T* in, std::size_t channel, T* out) {
  constexpr Tag<T> d;
  for (std::size_t x = 0; x < kWidth; x += hn::Lanes(d)) {
    hn::Vec<Tag<T>> red;
    hn::Vec<Tag<T>> green;
    hn::Vec<Tag<T>> blue;
    hn::LoadInterleaved3(d, in + (3 * x), red, green, blue);
    hn::StoreU(channel == 1 ? green : hn::Sub(channel == 0 ? red : blue, green), d, out + x);
  }
}

/// Copies one channel of the cell, less green where the format says so.
template <typename T>
void take_plane(const PixelView& cell, std::size_t channel, Plane<T>& plane) {
  const auto channels = static_cast<std::size_t>(cell.channels);
  const auto width = static_cast<std::size_t>(cell.width);
  const bool minus_green = channels >= 3 && (channel == 0 || channel == 2);
  for (std::int64_t y = 0; y < cell.height; ++y) {
    const T* in = cell.row<T>(y);
    T* out = &plane[static_cast<std::size_t>(y) * kWidth];
    if (channels == 1) {
      std::copy_n(in, width, out);
    } else if (channels == 3 && width == kWidth) {
      take_rgb_row(in, channel, out);
    } else {
      for (std::size_t x = 0; x < width; ++x, in += channels) {
        out[x] = minus_green ? static_cast<T>(in[channel] - in[1]) : in[channel];
      }
    }
  }
}

/// Residuals outside the cell are 0, provided that the plane is 0 there.
template <typename T>
Plane<T> residuals_of(const Plane<T>& plane, std::size_t height, std::size_t width) {
  Plane<T> residuals = {};
  for (std::size_t x = 1; x < width; ++x) {
    residuals[x] = static_cast<T>(plane[x] - plane[x - 1]);
  }
  for (std::size_t i = kWidth; i < height * kWidth; ++i) {
    residuals[i] = static_cast<T>(plane[i] - plane[i - kWidth]);
  }
  return residuals;
}

/// Has, for each 8-bit residual, a bit for each code whose range holds it.
constexpr auto kCodesThatHold = [] {
  std::array<std::uint16_t, 256> table = {};
  for (std::size_t code = 0; code < kByteCodes.size(); ++code) {
    for (int i = 0; i < 1 << kByteCodes[code].bits; ++i) {
      table[static_cast<std::uint8_t>(kByteCodes[code].least + i)] |=
          static_cast<std::uint16_t>(1U << code);
    }
  }
  return table;
}();

// These return the first code whose range holds a group's extremes.
HWY_INLINE int first_code(std::int8_t least, std::int8_t greatest) {
  return std::countr_zero(unsigned{kCodesThatHold[static_cast<std::uint8_t>(least)]} &
                          kCodesThatHold[static_cast<std::uint8_t>(greatest)]);
}

HWY_INLINE int first_code(std::int16_t least, std::int16_t greatest) {
  const auto magnitude = static_cast<unsigned>(std::max<int>(greatest, -least - 1));
  return least == 0 && greatest == 0
             ? 0
             : std::min(static_cast<int>(std::bit_width(magnitude)) + 1, 15);
}

template <typename T>
Codes choose_codes(const Plane<T>& residuals) {
  using Signed = std::make_signed_t<T>;
  constexpr Tag<Signed> d;
  // Only the first of each eight elements counts.
  HWY_ALIGN Plane<Signed> least;
  HWY_ALIGN Plane<Signed> greatest;
  for (std::size_t i = 0; i < kArea; i += hn::Lanes(d)) {
    auto low = hn::BitCast(d, hn::LoadU(Tag<T>(), &residuals[i]));
    auto high = hn::Max(low, hn::ShiftRightLanes<4>(d, low));
    low = hn::Min(low, hn::ShiftRightLanes<4>(d, low));
    high = hn::Max(high, hn::ShiftRightLanes<2>(d, high));
    low = hn::Min(low, hn::ShiftRightLanes<2>(d, low));
    hn::Store(hn::Max(high, hn::ShiftRightLanes<1>(d, high)), d, &greatest[i]);
    hn::Store(hn::Min(low, hn::ShiftRightLanes<1>(d, low)), d, &least[i]);
  }
  Codes codes;
  for (std::size_t group = 0; group < kGroups; ++group) {
    codes[group] = static_cast<std::uint8_t>(first_code(least[8 * group], greatest[8 * group]));
  }
  return codes;
}

/// Writes the first bytes of `bits`, from the most significant on. It may write 8.
HWY_INLINE void put_big_endian(std::uint64_t bits, std::uint8_t* out) {
  bits = __builtin_bswap64(bits);
  std::memcpy(out, &bits, sizeof(bits));
}

// These write one group, and return its end. They may write 16 bytes.
HWY_INLINE std::uint8_t* put_group(const std::uint8_t* residuals, std::uint8_t code,
                                   std::uint8_t* out) {
  constexpr std::uint64_t kEachByte = 0x0101010101010101U;
  constexpr std::uint64_t kSigns = 0x80 * kEachByte;
  const auto [bits, least] = kByteCodes[code];
  std::uint64_t group = 0;
  std::memcpy(&group, residuals, sizeof(group));
  // With their signs flipped, no byte is below the least, so none borrows from its neighbour.
  group = (group ^ kSigns) - (static_cast<unsigned>(least + 128) * kEachByte);
  group = ((group & 0x00ff00ff00ff00ffU) << bits) | ((group >> 8U) & 0x00ff00ff00ff00ffU);
  group = ((group & 0x0000ffff0000ffffU) << (2 * bits)) | ((group >> 16U) & 0x0000ffff0000ffffU);
  group = ((group & 0x00000000ffffffffU) << (4 * bits)) | (group >> 32U);
  put_big_endian(std::rotr(group, 8 * bits), out);
  return out + bits;
}

HWY_INLINE std::uint8_t* put_group(const std::uint16_t* residuals, std::uint8_t code,
                                   std::uint8_t* out) {
  const auto [bits, least] = kWordCodes[code];
  std::array<std::uint64_t, 2> halves = {};
  for (std::size_t i = 0; i < 8; ++i) {
    halves[i / 4] = (halves[i / 4] << bits) | static_cast<std::uint16_t>(residuals[i] - least);
  }
  // With an odd width, the halves share a byte.
  const std::uint64_t shared = bits % 2 == 0 ? 0 : (halves[0] << 60U);
  put_big_endian(std::rotr(halves[0], 4 * bits), out);
  put_big_endian(shared | (std::rotr(halves[1], 4 * bits) >> (bits % 2 * 4)), out + (bits / 2));
  return out + bits;
}

template <typename T>
std::uint8_t* pack_block(const Plane<T>& plane, std::size_t height, std::size_t width,
                         std::uint8_t* out) {
  std::memcpy(out, plane.data(), sizeof(T));
  out += sizeof(T);
  const Plane<T> residuals = residuals_of(plane, height, width);
  if (residuals == Plane<T>{}) {
    return out;
  }
  const Codes codes = choose_codes(residuals);
  for (std::size_t group = 0; group < 4 * height; group += 2) {
    *out++ = static_cast<std::uint8_t>(codes[group] | (codes[group + 1] << 4U));
  }
  for (std::size_t group = 0; group < 4 * height; ++group) {
    out = put_group(&residuals[8 * group], codes[group], out);
  }
  return out;
}

template <typename T>
std::uint8_t* pack_as(const PixelView& cell, std::span<std::uint16_t> sizes, std::uint8_t* out) {
  Plane<T> plane = {};
  for (std::size_t channel = 0; channel < sizes.size(); ++channel) {
    take_plane(cell, channel, plane);
    std::uint8_t* end = pack_block(plane, static_cast<std::size_t>(cell.height),
                                   static_cast<std::size_t>(cell.width), out);
    sizes[channel] = static_cast<std::uint16_t>(end - out);
    out = end;
  }
  return out;
}

}  // namespace

std::byte* pack_any_cell(const PixelView& cell, std::span<std::uint16_t> sizes, std::byte* out) {
  const auto pack = size_of(cell.dtype) == 1 ? pack_as<std::uint8_t> : pack_as<std::uint16_t>;
  return reinterpret_cast<std::byte*>(pack(cell, sizes, reinterpret_cast<std::uint8_t*>(out)));
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(pack_any_cell);

std::byte* pack_cell(const PixelView& cell, std::span<std::uint16_t> sizes, std::byte* out) {
  return HWY_DYNAMIC_DISPATCH(pack_any_cell)(cell, sizes, out);
}

}  // namespace dlcache
#endif
