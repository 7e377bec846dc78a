#include "kernels/blur.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include "kernels/mirror.hpp"
#include "kernels/rounding.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/blur.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

/// The uint8 loops take two vectors at a time. A row's last step overlaps the one before it.
constexpr std::size_t kStep = 2 * kVectorBytes;
constexpr std::size_t kWords = kVectorBytes / 2;
/// Each fixed-point product loses up to 1/256 of a level, so more taps than this go to floats.
constexpr std::size_t kMaxFixedTaps = 100;

using Sums = std::array<U16, 4>;

/// Fills `reach` pixels on each side of a row.
template <typename T>
void mirror_margins(T* row, const PixelView& shape, std::int64_t reach) {
  for (std::int64_t i = 1; i <= reach; ++i) {
    for (const std::int64_t x : {-i, shape.width - 1 + i}) {
      std::copy_n(row + (mirror(x, shape.width) * shape.channels), shape.channels,
                  row + (x * shape.channels));
    }
  }
}

template <typename T>
void add_weighted(const T* values, float weight, std::size_t count, float* sums) {
  for (std::size_t x = 0; x < count; ++x) {
    sums[x] += weight * static_cast<float>(values[x]);
  }
}

template <typename T>
void blur_floats(const PixelView& source, std::span<const float> down,
                 std::span<const float> across, const Canvas& target) {
  const auto channels = static_cast<std::size_t>(source.channels);
  const std::size_t count = static_cast<std::size_t>(source.width) * channels;
  std::vector<float> padded(count + (across.size() * channels));
  std::vector<float> sums(count);
  float* tall = &padded[across.size() / 2 * channels];
  for (std::int64_t y = 0; y < source.height; ++y) {
    std::fill_n(tall, count, 0.0F);
    for (std::int64_t at = y - (std::ssize(down) / 2); const float weight : down) {
      add_weighted(source.row<T>(mirror(at++, source.height)), weight, count, tall);
    }
    mirror_margins(tall, source, std::ssize(across) / 2);
    std::ranges::fill(sums, 0.0F);
    for (std::size_t k = 0; k < across.size(); ++k) {
      add_weighted(&padded[k * channels], across[k], count, sums.data());
    }
    std::ranges::transform(sums, target.row<T>(y), [](float sum) { return to_pixel<T>(sum); });
  }
}

/// Weights out of 65536, rounded so that their errors do not add up.
std::array<std::uint16_t, kMaxFixedTaps> to_fixed(std::span<const float> weights) {
  std::array<std::uint16_t, kMaxFixedTaps> fixed = {};
  float owed = 0;
  for (std::size_t k = 0; k < weights.size(); ++k) {
    owed += weights[k] * 65536;
    fixed[k] = to_pixel<std::uint16_t>(owed);
    owed -= static_cast<float>(fixed[k]);
  }
  return fixed;
}

/// Every sum starts at `extra`, plus what its products will lose on average.
HWY_INLINE Sums start_sums(std::size_t taps, std::size_t extra) {
  const U16 start = hn::Set(u16, static_cast<std::uint16_t>((taps / 2) + extra));
  return {start, start, start, start};
}

/// Levels times 256. Each vector of bytes becomes two of words, in order.
void blur_down(std::span<const std::uint8_t* const> rows, const std::uint16_t* weights,
               std::size_t count, std::uint16_t* out) {
  for (std::size_t next = 0; next < count; next += kStep) {
    const std::size_t x = std::min(next, count - kStep);
    Sums sums = start_sums(rows.size(), 0);
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const U16 weight = hn::Set(u16, weights[k]);
      for (std::size_t i = 0; i < 4; i += 2) {
        const U8 bytes = hn::LoadU(u8, rows[k] + x + (i * kWords));
        sums[i] = hn::Add(sums[i], hn::MulHigh(hn::ZipLower(u16, hn::Zero(u8), bytes), weight));
        sums[i + 1] =
            hn::Add(sums[i + 1], hn::MulHigh(hn::ZipUpper(u16, hn::Zero(u8), bytes), weight));
      }
    }
    for (std::size_t i = 0; i < 4; ++i) {
      auto* to = reinterpret_cast<std::uint8_t*>(out + x + (i / 2 * kVectorBytes) + (i % 2 * 8));
      store_blocks(hn::BitCast(u8, sums[i]), to, to + 32);
    }
  }
}

void blur_across(const std::uint16_t* in, std::span<const std::uint16_t> weights,
                 std::size_t channels, std::size_t count, std::uint8_t* out) {
  for (std::size_t next = 0; next < count; next += kStep) {
    const std::size_t x = std::min(next, count - kStep);
    Sums sums = start_sums(weights.size(), 128);
    for (const std::uint16_t* taps = in + x; const std::uint16_t weight : weights) {
      for (std::size_t i = 0; i < 4; ++i) {
        sums[i] = hn::Add(sums[i],
                          hn::MulHigh(hn::LoadU(u16, taps + (i * kWords)), hn::Set(u16, weight)));
      }
      taps += channels;
    }
    for (std::size_t i = 0; i < 4; i += 2) {
      hn::StoreU(hn::ConcatOdd(u8, hn::BitCast(u8, sums[i + 1]), hn::BitCast(u8, sums[i])), u8,
                 out + x + (i * kWords));
    }
  }
}

void blur_bytes(const PixelView& source, std::span<const float> down, std::span<const float> across,
                const Canvas& target) {
  const auto channels = static_cast<std::size_t>(source.channels);
  const std::size_t count = static_cast<std::size_t>(source.width) * channels;
  const auto fixed_down = to_fixed(down);
  const auto fixed_across = to_fixed(across);
  std::vector<std::uint16_t> padded(count + (across.size() * channels));
  std::uint16_t* tall = &padded[across.size() / 2 * channels];
  std::vector<const std::uint8_t*> rows(down.size());
  for (std::int64_t y = 0; y < source.height; ++y) {
    for (std::int64_t at = y - (std::ssize(down) / 2); const std::uint8_t*& row : rows) {
      row = source.row<std::uint8_t>(mirror(at++, source.height));
    }
    blur_down(rows, fixed_down.data(), count, tall);
    mirror_margins(tall, source, std::ssize(across) / 2);
    blur_across(padded.data(), std::span(fixed_across).first(across.size()), channels, count,
                target.row<std::uint8_t>(y));
  }
}

/// The mean of at least two runs of bytes.
void average_bytes(std::span<const std::uint8_t* const> runs, std::size_t count,
                   std::uint8_t* out) {
  const std::size_t n = runs.size();
  const int shift = static_cast<int>(std::bit_width(n - 1)) - 1;
  const U16 inverse = hn::Set(u16, static_cast<std::uint16_t>(((65536U << shift) + n - 1) / n));
  const auto mean = [&](U16 sum) HWY_ATTR {
    const U16 half = hn::Set(u16, static_cast<std::uint16_t>(n / 2));
    return hn::ShiftRightSame(hn::MulHigh(hn::Add(sum, half), inverse), shift);
  };
  for (std::size_t next = 0; next < count; next += kStep) {
    const std::size_t x = std::min(next, count - kStep);
    // Whole words and odd bytes are summed; the even bytes' sum follows from those.
    Sums sums = start_sums(0, 0);
    for (const std::uint8_t* run : runs) {
      for (std::size_t i = 0; i < 4; i += 2) {
        const U8 bytes = hn::LoadU(u8, run + x + (i * kWords));
        sums[i] = hn::Add(sums[i], hn::BitCast(u16, bytes));
        sums[i + 1] = hn::Add(sums[i + 1], odd_bytes(bytes));
      }
    }
    for (std::size_t i = 0; i < 4; i += 2) {
      const U16 even = hn::Sub(sums[i], hn::ShiftLeft<8>(sums[i + 1]));
      hn::StoreU(join_bytes(mean(even), mean(sums[i + 1])), u8, out + x + (i * kWords));
    }
  }
}

/// `places` has the index of one value in each of the `rows`, for each value of `out` in turn.
template <typename T>
void average_values(const std::vector<const T*>& rows, const std::vector<std::int64_t>& places,
                    T* out) {
  using Sum = std::conditional_t<std::is_integral_v<T>, std::int32_t, float>;
  for (auto place = places.begin(); place != places.end();) {
    Sum sum = 0;
    for (const T* row : rows) {
      sum += row[*place++];
    }
    *out++ = to_pixel<T>(static_cast<float>(sum) / static_cast<float>(rows.size()));
  }
}

std::vector<std::int64_t> places_of(const PixelView& source, std::span<const Shift> shifts,
                                    Slice columns) {
  std::vector<std::int64_t> places;
  places.reserve(static_cast<std::size_t>(columns.size() * source.channels) * shifts.size());
  for (std::int64_t i = columns.start * source.channels; i < columns.stop * source.channels; ++i) {
    for (const Shift shift : shifts) {
      const std::int64_t x = mirror((i / source.channels) + shift.across, source.width);
      places.push_back((x * source.channels) + (i % source.channels));
    }
  }
  return places;
}

template <typename T>
void average_as(const PixelView& source, std::span<const Shift> shifts, const Canvas& target) {
  // The columns that are done in vectors, since no shift takes them past an edge.
  Slice inner{0, source.width};
  for (const Shift shift : shifts) {
    inner = {std::max(inner.start, -std::int64_t{shift.across}),
             std::min(inner.stop, source.width - shift.across)};
  }
  if (sizeof(T) > 1 || inner.size() * source.channels < std::int64_t{kStep}) {
    inner = {};
  }
  const std::vector<std::int64_t> left = places_of(source, shifts, {0, inner.start});
  const std::vector<std::int64_t> right = places_of(source, shifts, {inner.stop, source.width});
  std::vector<const T*> rows(shifts.size());
  for (std::int64_t y = 0; y < source.height; ++y) {
    for (std::size_t k = 0; k < shifts.size(); ++k) {
      rows[k] = source.row<T>(mirror(y + shifts[k].down, source.height));
    }
    T* out = target.row<T>(y);
    average_values(rows, left, out);
    average_values(rows, right, out + (inner.stop * source.channels));
    if constexpr (sizeof(T) == 1) {
      for (std::size_t k = 0; inner.size() > 0 && k < shifts.size(); ++k) {
        rows[k] += (inner.start + shifts[k].across) * source.channels;
      }
      average_bytes(rows, static_cast<std::size_t>(inner.size() * source.channels),
                    out + (inner.start * source.channels));
    }
  }
}

}  // namespace

void blur_any(const PixelView& source, std::span<const float> down, std::span<const float> across,
              const Canvas& target) {
  if (source.dtype == DType::uint8 && source.width * source.channels >= std::int64_t{kStep} &&
      down.size() + across.size() <= kMaxFixedTaps) {
    blur_bytes(source, down, across, target);
    return;
  }
  with_pixel_type(source.dtype,
                  [&]<typename T>(T /*type*/) { blur_floats<T>(source, down, across, target); });
}

void average_any_shifts(const PixelView& source, std::span<const Shift> shifts,
                        const Canvas& target) {
  // Division by one has no 16-bit multiplier.
  const std::array twice = {shifts[0], shifts[0]};
  with_pixel_type(source.dtype, [&]<typename T>(T /*type*/) {
    average_as<T>(source, shifts.size() == 1 && sizeof(T) == 1 ? twice : shifts, target);
  });
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(blur_any);
HWY_EXPORT(average_any_shifts);

void blur(const PixelView& source, std::span<const float> down, std::span<const float> across,
          const Canvas& target) {
  HWY_DYNAMIC_DISPATCH(blur_any)(source, down, across, target);
}

void average_shifts(const PixelView& source, std::span<const Shift> shifts, const Canvas& target) {
  HWY_DYNAMIC_DISPATCH(average_any_shifts)(source, shifts, target);
}

}  // namespace dlcache
#endif
