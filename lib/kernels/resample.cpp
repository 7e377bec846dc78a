// The uint8 path. Rows are blended first, straight from the source and in its order, into a band
// that stays in the first-level cache; then along the band; then the band is stored.
#include "kernels/resample.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <vector>

#include "base/per_thread.hpp"
#include "kernels/band.hpp"
#include "kernels/fixed_taps.hpp"
#include "kernels/gather.hpp"
#include "kernels/store_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/resample.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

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

/// The rows that one output row is blended from.
struct RowTaps {
  const std::uint8_t* top;
  std::int64_t stride;
  std::int64_t count;
  const std::uint32_t* weights;

  /// Past the last row, whose weight is 0, the last is read again.
  [[nodiscard]] const std::uint8_t* row(std::int64_t k) const {
    return top + (std::min(k, count - 1) * stride);
  }
};

// The row kernels need at least one vector of bytes. Their last vector overlaps the one before.
template <bool kTwoPairs>
void blend_rows_narrow(const RowTaps& taps, std::size_t bytes, std::uint8_t* out) {
  const std::array rows = {taps.row(0), taps.row(1), taps.row(2), taps.row(3)};
  const U8 first = hn::BitCast(u8, hn::Set(u16, static_cast<std::uint16_t>(taps.weights[0])));
  const U8 second =
      hn::BitCast(u8, hn::Set(u16, static_cast<std::uint16_t>(taps.weights[kTwoPairs ? 1 : 0])));
  const std::size_t last = bytes - kVectorBytes;
  for (std::size_t next = 0; next < bytes; next += kVectorBytes) {
    const std::size_t x = std::min(next, last);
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
    hn::StoreU(round_narrow(low, high), u8, out + x);
  }
}

void blend_rows_wide(const RowTaps& taps, std::size_t bytes, std::uint8_t* out) {
  const U8 zero = hn::Zero(u8);
  const std::size_t last = bytes - kVectorBytes;
  for (std::size_t next = 0; next < bytes; next += kVectorBytes) {
    const std::size_t x = std::min(next, last);
    std::array sums = {wide_half(), wide_half(), wide_half(), wide_half()};
    for (std::int64_t k = 0; k < taps.count; k += 2) {
      const I16 pair = wide_pair(taps.weights[k / 2]);
      const U8 a = hn::LoadU(u8, taps.row(k) + x);
      const U8 b = hn::LoadU(u8, taps.row(k + 1) + x);
      const U8 low = hn::InterleaveLower(u8, a, b);
      const U8 high = hn::InterleaveUpper(u8, a, b);
      const std::array words = {
          hn::InterleaveLower(u8, low, zero), hn::InterleaveUpper(u8, low, zero),
          hn::InterleaveLower(u8, high, zero), hn::InterleaveUpper(u8, high, zero)};
#pragma GCC unroll 4
      for (std::size_t i = 0; i < 4; ++i) {
        sums[i] = hn::Add(sums[i], multiply_pairs(hn::BitCast(i16, words[i]), pair));
      }
    }
    hn::StoreU(round_wide(sums[0], sums[1], sums[2], sums[3]), u8, out + x);
  }
}

void blend_rows(const RowTaps& taps, bool narrow, std::size_t bytes, std::uint8_t* out) {
  if (taps.count == 1) {
    std::memcpy(out, taps.top, bytes);
  } else if (!narrow) {
    blend_rows_wide(taps, bytes, out);
  } else if (taps.count == 2) {
    blend_rows_narrow<false>(taps, bytes, out);
  } else {
    blend_rows_narrow<true>(taps, bytes, out);
  }
}

/// Fetches source rows ahead of their use, a few lines at a time, so that the wait for memory
/// overlaps the arithmetic.
class Prefetcher {
 public:
  /// Goes through the source from the top, or from the bottom.
  Prefetcher(const PixelView& source, std::size_t row_bytes, bool downwards)
      : row_(source.row<std::uint8_t>(downwards ? 0 : source.height - 1)),
        stride_(downwards ? source.stride : -source.stride),
        row_bytes_(row_bytes) {}

  /// Allows it to go on until `rows` rows are fetched, and returns about how many lines that is.
  std::size_t allow(std::int64_t rows) {
    limit_ = rows;
    return static_cast<std::size_t>(std::max<std::int64_t>(limit_ - done_, 0)) *
           ((row_bytes_ + 126) / 64);
  }

  HWY_INLINE void advance(std::size_t lines) {
    for (; lines > 0 && done_ < limit_; --lines) {
      __builtin_prefetch(row_ + std::min(x_, row_bytes_ - 1));
      if (x_ >= row_bytes_ - 1) {
        x_ = 0;
        row_ += stride_;
        ++done_;
      } else {
        x_ += 64;
      }
    }
  }

 private:
  const std::uint8_t* row_;
  std::int64_t stride_;
  std::size_t row_bytes_;
  std::size_t x_ = 0;
  std::int64_t done_ = 0;
  std::int64_t limit_ = 0;
};

template <bool kTwoPairs, bool kFullGroups>
[[gnu::noinline]] void blend_columns_narrow(Band in, const ShuffleTaps& taps, std::size_t channels,
                                            Band out, Prefetcher& ahead, std::size_t lines) {
  // After packing, each block holds two groups of 8 bytes, of which `group_bytes` count.
  const std::size_t group_bytes = kFullGroups ? 8 : taps.group_bytes;
  const U8 lanes = hn::And(hn::Iota(u8, 0), hn::Set(u8, 15));
  const U8 gap = hn::Set(u8, static_cast<std::uint8_t>(8 - group_bytes));
  const auto in_first = hn::Lt(lanes, hn::Set(u8, static_cast<std::uint8_t>(group_bytes)));
  const U8 close_gap = hn::And(hn::Add(lanes, hn::IfThenZeroElse(in_first, gap)), hn::Set(u8, 15));
  const std::span<const std::uint32_t> all_windows = taps.windows;
  const std::uint8_t* const shuffles = taps.shuffles.data();
  const std::uint8_t* const first_weights = taps.first_weights.data();
  const std::uint8_t* const second_weights = taps.second_weights.data();
  const std::size_t share = (lines * 2 * kBlocks / all_windows.size()) + 1;

  for (std::size_t group = 0; group < all_windows.size(); group += 2 * kBlocks) {
    // Vector `a` takes the even groups and `b` the odd, which packing puts back in order.
    constexpr std::size_t kFar = 2 * (kBlocks - 1);
    const std::array<std::size_t, 4> windows = {all_windows[group], all_windows[group + 1],
                                                all_windows[group + kFar],
                                                all_windows[group + kFar + 1]};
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
    const auto blend = [&](const std::uint8_t* row, std::size_t odd, U8 places,
                           U8 weights) HWY_ATTR {
      const U8 inputs = load_blocks(row + windows[odd], row + windows[odd + 2]);
      return multiply_pairs(hn::TableLookupBytes(inputs, places), weights);
    };
    const std::uint8_t* from = in.data;
    std::uint8_t* to = out.data + (group * group_bytes);
#pragma GCC unroll 8
    for (std::size_t y = 0; y < kBandRows; ++y, from += in.stride, to += out.stride) {
      I16 a = blend(from, 0, shuffle_a, first_a);
      I16 b = blend(from, 1, shuffle_b, first_b);
      if constexpr (kTwoPairs) {
        a = hn::Add(a, blend(from + (2 * channels), 0, shuffle_a, second_a));
        b = hn::Add(b, blend(from + (2 * channels), 1, shuffle_b, second_b));
      }
      if constexpr (kFullGroups) {
        hn::Store(round_narrow(a, b), u8, to);
      } else {
        store_blocks(hn::TableLookupBytes(round_narrow(a, b), close_gap), to,
                     to + (2 * group_bytes));
      }
    }
    ahead.advance(share);
  }
}

/// One output pixel at a time, with a row of the band in each block.
void blend_columns_wide(Band in, const Taps& taps, const FixedTaps& fixed, std::size_t channels,
                        Band out, Prefetcher& ahead, std::size_t lines) {
  std::array<std::uint8_t, 16> widening = {};
  widening.fill(0x80);
  for (std::size_t channel = 0; channel < channels; ++channel) {
    widening[4 * channel] = static_cast<std::uint8_t>(channel);
    widening[(4 * channel) + 2] = static_cast<std::uint8_t>(channel + channels);
  }
  const U8 pair_up = load_blocks(widening.data(), widening.data());
  const std::size_t outputs = taps.size();
  const std::size_t pairs = fixed.pairs;
  const std::size_t share = (lines / outputs) + 1;
  const std::size_t far = 4 * (kBlocks - 1) * in.stride;

  for (std::size_t x = 0; x < outputs; ++x) {
    const std::uint32_t* weights = &fixed.weights[x * pairs];
    const std::size_t used = static_cast<std::size_t>(taps.count[x] + 1) / 2;
    const std::size_t start = static_cast<std::size_t>(taps.first[x]) * channels;
    for (std::size_t top = 0; top < kBandRows; top += 4 * kBlocks) {
      std::array sums = {wide_half(), wide_half(), wide_half(), wide_half()};
      const std::uint8_t* from = in.data + (top * in.stride) + start;
      for (std::size_t k = 0; k < used; ++k, from += 2 * channels) {
        const I16 pair = wide_pair(weights[k]);
#pragma GCC unroll 4
        for (std::size_t y = 0; y < 4; ++y) {
          const std::uint8_t* row = from + (y * in.stride);
          const U8 words = hn::TableLookupBytesOr0(load_blocks(row, row + far), pair_up);
          sums[y] = hn::Add(sums[y], multiply_pairs(hn::BitCast(i16, words), pair));
        }
      }
      HWY_ALIGN std::array<std::uint8_t, kVectorBytes> pixels;
      hn::Store(round_wide(sums[0], sums[1], sums[2], sums[3]), u8, pixels.data());
#pragma GCC unroll 8
      for (std::size_t y = 0; y < 4 * kBlocks; ++y) {
        std::memcpy(out.data + ((top + y) * out.stride) + (x * channels), &pixels[4 * y], 4);
      }
    }
    ahead.advance(share);
  }
}

struct Scratch {
  FixedTaps rows, columns;
  ShuffleTaps shuffles;
  std::vector<std::uint8_t> thin, tall, finished;
};

/// A copy of a source whose rows are shorter than a vector, with rows that can be read as one.
PixelView widen(PixelView source, std::size_t row_bytes, std::vector<std::uint8_t>& memory) {
  memory.resize(static_cast<std::size_t>(source.height) * kVectorBytes);
  for (std::int64_t y = 0; y < source.height; ++y) {
    std::memcpy(&memory[static_cast<std::size_t>(y) * kVectorBytes], source.row<std::uint8_t>(y),
                row_bytes);
  }
  source.data = reinterpret_cast<const std::byte*>(memory.data());
  source.stride = kVectorBytes;
  return source;
}

}  // namespace

void resample_bytes(PixelView source, const Taps& rows, const Taps& columns,
                    const PixelTarget& target) {
  auto& scratch = per_thread<Scratch>();
  const auto channels = static_cast<std::size_t>(source.channels);
  std::size_t row_bytes = static_cast<std::size_t>(source.width) * channels;
  if (row_bytes < kVectorBytes) {
    source = widen(source, row_bytes, scratch.thin);
    row_bytes = kVectorBytes;
  }
  Prefetcher ahead(source, row_bytes, rows.first.front() <= rows.first.back());
  ahead.advance(ahead.allow(std::min<std::int64_t>(kBandRows, source.height)));
  const bool same_columns = columns.is_identity();
  scratch.rows.assign(rows);
  if (!same_columns) {
    scratch.columns.assign(columns);
    if (scratch.columns.narrow) {
      scratch.shuffles.assign(columns, scratch.columns, channels);
    }
  }
  const Band tall(scratch.tall, row_bytes);
  const Band finished = same_columns ? tall : Band(scratch.finished, columns.size() * channels);

  for (std::size_t top = 0; top < rows.size(); top += kBandRows) {
    const std::size_t height = std::min(kBandRows, rows.size() - top);
    // The next band's rows are fetched half in each of this band's two stages.
    const std::size_t next = std::min(top + (2 * kBandRows), rows.size());
    const std::size_t lines = ahead.allow(std::min(
        source.height, (source.height * static_cast<std::int64_t>(next) / std::ssize(rows)) + 2));
    for (std::size_t y = top; y < top + height; ++y) {
      ahead.advance(lines / (2 * kBandRows));
      const RowTaps taps{source.row<std::uint8_t>(rows.first[y]), source.stride, rows.count[y],
                         &scratch.rows.weights[y * scratch.rows.pairs]};
      blend_rows(taps, scratch.rows.narrow, row_bytes, tall.data + ((y - top) * tall.stride));
    }
    if (!same_columns) {
      if (!scratch.columns.narrow) {
        blend_columns_wide(tall, columns, scratch.columns, channels, finished, ahead, lines / 2);
      } else {
        constexpr std::array kKernels = {
            blend_columns_narrow<false, false>, blend_columns_narrow<false, true>,
            blend_columns_narrow<true, false>, blend_columns_narrow<true, true>};
        kKernels[(2 * (scratch.columns.pairs - 1)) + (scratch.shuffles.group_bytes / 8)](
            tall, scratch.shuffles, channels, finished, ahead, lines / 2);
      }
    }
    store_rows(finished.view(source, height, columns.size()), static_cast<std::int64_t>(top),
               target);
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(resample_bytes);

void resample(const PixelView& source, const Taps& rows, const Taps& columns,
              const PixelTarget& target) {
  // Shuffles move small pixels along a row faster than `gather` does.
  const bool bytes = source.dtype == DType::uint8 && source.channels <= 4;
  if (bytes ? rows.is_identity() && columns.is_identity()
            : rows.only_copies() && columns.only_copies()) {
    gather(source, rows.first, columns.first, false, target);
  } else if (bytes) {
    HWY_DYNAMIC_DISPATCH(resample_bytes)(source, rows, columns, target);
  } else {
    resample_floats(source, rows, columns, target);
  }
  hwy::FlushStream();
}

void resample_transposed(const PixelView& source, const Taps& rows, const Taps& columns,
                         const PixelTarget& target) {
  if (rows.only_copies() && columns.only_copies()) {
    gather(source, rows.first, columns.first, true, target);
  } else {
    struct Scratch {
      std::vector<std::uint8_t> upright;
      std::vector<std::int32_t> places;
    };
    auto& [memory, places] = per_thread<Scratch>();
    const Band upright(memory, columns.size() * static_cast<std::size_t>(source.pixel_bytes()),
                       rows.size());
    const PixelView view = upright.view(source, rows.size(), columns.size());
    resample(source, rows, columns,
             {.data = upright.row<std::byte>(0),
              .dtype = view.dtype,
              .height = view.height,
              .stride = view.stride});
    places.resize(std::max(rows.size(), columns.size()));
    std::iota(places.begin(), places.end(), 0);
    gather(view, std::span(places).first(rows.size()), std::span(places).first(columns.size()),
           true, target);
  }
  hwy::FlushStream();
}

}  // namespace dlcache
#endif
