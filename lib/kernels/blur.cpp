#include "kernels/blur.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "base/per_thread.hpp"
#include "kernels/band.hpp"
#include "kernels/mirror.hpp"
#include "kernels/rounding.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/blur.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

/// The loop that averages uint8 takes two vectors at a time. A row's last step overlaps the one
/// before it.
constexpr std::size_t kStep = 2 * kVectorBytes;
constexpr std::size_t kWords = kVectorBytes / 2;
/// Each fixed-point product loses up to 1/128 of a level, so more taps than this go to floats.
constexpr std::size_t kMaxFixedTaps = 100;
/// Shorter rows go to floats on every instruction set, so that the results are the same.
constexpr std::int64_t kMinFixedBytes = 32;
/// Outer taps with no more weight than this in all change a result by under a quarter of a level.
constexpr float kNegligible = 1.0F / 1024;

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

/// A symmetric filter, as the weights of pairs of taps from the middle outwards. The first pair is
/// the middle tap twice.
struct FoldedWeights {
  /// These are the shares of the pairs' means, out of 65536.
  std::array<std::uint16_t, kMaxFixedTaps> pairs = {};
  std::size_t reach;

  explicit FoldedWeights(std::span<const float> weights) : reach(weights.size() / 2) {
    const std::size_t middle = reach;
    for (float outside = 2 * weights[0]; reach > 0 && outside <= kNegligible;) {
      outside += 2 * weights[middle - --reach];
    }
    // Rounding errors are passed outwards, and the last pair takes whatever weight is left.
    float sum = 0;
    float given = 0;
    for (std::size_t k = 0; k <= reach; ++k) {
      sum = k == reach ? 1 : sum + (weights[middle + k] * (k == 0 ? 1.0F : 2.0F));
      pairs[k] = to_pixel<std::uint16_t>((sum * 65536) - given);
      given += static_cast<float>(pairs[k]);
    }
  }
};

using Halves = std::array<U16, 2>;

/// A copy of the weights that stores cannot change, so that it can stay in registers. With a
/// `kReach` of 0, the reach is only known at run time.
template <std::size_t kReach>
class PairSum {
 public:
  /// Each sum starts at `extra`, plus what its products will lose on average.
  HWY_INLINE PairSum(const FoldedWeights& weights, std::size_t extra)
      : start_(hn::Set(u16, static_cast<std::uint16_t>(((weights.reach + 1) / 2) + extra))),
        reach_(weights.reach) {
    for (std::size_t k = 0; k <= reach(); ++k) {
      weights_[k] = hn::Set(u16, weights.pairs[k]);
    }
  }

  /// Returns the weighted sum of `pair(k)`.
  template <typename Pair>
  HWY_INLINE Halves operator()(const Pair& pair) const {
    U16 low = start_;
    U16 high = start_;
    for (std::size_t k = 0; k <= reach(); ++k) {
      const Halves values = pair(k);
      low = hn::Add(low, hn::MulHigh(values[0], weights_[k]));
      high = hn::Add(high, hn::MulHigh(values[1], weights_[k]));
      settle(low);
      settle(high);
    }
    return {low, high};
  }

 private:
  [[nodiscard]] std::size_t reach() const { return kReach > 0 ? kReach : reach_; }

  std::array<U16, (kReach > 0 ? kReach : kMaxFixedTaps / 2) + 1> weights_;
  U16 start_;
  std::size_t reach_;
};

/// Writes levels × 128, in the order that `blur_down` reads. `in` has margins on both sides.
template <std::size_t kReach>
void blur_across(const std::uint8_t* in, const FoldedWeights& weights, std::size_t channels,
                 std::size_t count, std::uint16_t* out) {
  const PairSum<kReach> sum(weights, 0);
  for (std::size_t next = 0; next < count; next += kVectorBytes) {
    const std::uint8_t* middle = in + std::min(next, count - kVectorBytes);
    const auto [low, high] = sum([=](std::size_t k) HWY_ATTR {
      const U8 a = hn::LoadU(u8, middle - (k * channels));
      const U8 b = hn::LoadU(u8, middle + (k * channels));
      return Halves{
          hn::BitCast(u16, multiply_pairs(hn::InterleaveLower(u8, a, b), hn::Set(u8, 64))),
          hn::BitCast(u16, multiply_pairs(hn::InterleaveUpper(u8, a, b), hn::Set(u8, 64)))};
    });
    hn::Store(low, u16, out + next);
    hn::Store(high, u16, out + next + kWords);
  }
}

/// `middle` points into a list of rows.
template <std::size_t kReach>
void blur_down(const std::uint16_t* const* middle, const FoldedWeights& weights, std::size_t count,
               std::uint8_t* out) {
  const PairSum<kReach> sum(weights, 128);
  for (std::size_t next = 0; next < count; next += kVectorBytes) {
    const auto [low, high] = sum([=](std::size_t k) HWY_ATTR {
      const auto both = [&](std::size_t at) HWY_ATTR {
        return hn::Add(hn::Load(u16, *(middle - k) + at), hn::Load(u16, middle[k] + at));
      };
      return Halves{both(next), both(next + kWords)};
    });
    hn::StoreU(
        pack(hn::BitCast(i16, hn::ShiftRight<8>(low)), hn::BitCast(i16, hn::ShiftRight<8>(high))),
        u8, out + std::min(next, count - kVectorBytes));
  }
}

// The usual reaches have unrolled loops, which keep their weights in registers.
constexpr std::array kAcross = {blur_across<0>, blur_across<1>, blur_across<2>, blur_across<3>,
                                blur_across<4>, blur_across<5>, blur_across<6>};
constexpr std::array kDown = {blur_down<0>, blur_down<1>, blur_down<2>, blur_down<3>,
                              blur_down<4>, blur_down<5>, blur_down<6>};

struct Scratch {
  std::vector<std::uint8_t> padded, ring;
  std::vector<const std::uint16_t*> rows;
  /// Each value of the margins has its place in the padded row, and the place that it mirrors.
  std::vector<std::array<std::int64_t, 2>> margins;
};

/// Each row is blurred across once, into a ring that holds as many rows as there are taps down.
void blur_bytes(const PixelView& source, const FoldedWeights& down, const FoldedWeights& across,
                const Canvas& target) {
  auto& scratch = per_thread<Scratch>();
  const auto channels = static_cast<std::size_t>(source.channels);
  const std::size_t count = static_cast<std::size_t>(source.width) * channels;
  const auto reach = static_cast<std::int64_t>(down.reach);
  const Band ring(scratch.ring, 2 * (count + kVectorBytes), (2 * down.reach) + 1);
  const auto slot = [&](std::int64_t y) {
    return ring.row<std::uint16_t>(static_cast<std::size_t>(y % ((2 * reach) + 1)));
  };
  scratch.rows.clear();
  for (std::int64_t y = -reach; y < source.height + reach; ++y) {
    scratch.rows.push_back(slot(mirror(y, source.height)));
  }
  scratch.margins.clear();
  for (std::int64_t i = 1; std::cmp_less_equal(i, across.reach); ++i) {
    for (const std::int64_t x : {-i, source.width - 1 + i}) {
      for (std::int64_t c = 0; c < source.channels; ++c) {
        scratch.margins.push_back(
            {(x * source.channels) + c, (mirror(x, source.width) * source.channels) + c});
      }
    }
  }
  const std::size_t margin = across.reach * channels;
  std::uint8_t* padded = Band(scratch.padded, count + (2 * margin), 1).data + margin;
  // A row is copied a step early, since loads that span several recent stores would wait for them.
  for (std::int64_t y = -1; y < source.height + reach; ++y) {
    if (y >= 0 && y < source.height) {
      kAcross[across.reach < kAcross.size() ? across.reach : 0](padded, across, channels, count,
                                                                slot(y));
    }
    if (y + 1 < source.height) {
      const auto* row = source.row<std::uint8_t>(y + 1);
      std::copy_n(row, count, padded);
#pragma GCC unroll 6
      for (const auto [to, from] : std::span(scratch.margins)) {
        padded[to] = row[from];
      }
    }
    if (y >= reach) {
      kDown[down.reach < kDown.size() ? down.reach : 0](&scratch.rows[static_cast<std::size_t>(y)],
                                                        down, count,
                                                        target.row<std::uint8_t>(y - reach));
    }
  }
}

bool is_symmetric(std::span<const float> weights) {
  return std::equal(weights.begin(), weights.end(), weights.rbegin(),
                    [](float a, float b) { return std::abs(a - b) < 1e-6F; });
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
    Sums sums = {hn::Zero(u16), hn::Zero(u16), hn::Zero(u16), hn::Zero(u16)};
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
  if (source.dtype == DType::uint8 && source.width * source.channels >= kMinFixedBytes &&
      down.size() + across.size() <= kMaxFixedTaps && is_symmetric(down) && is_symmetric(across)) {
    blur_bytes(source, FoldedWeights(down), FoldedWeights(across), target);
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
