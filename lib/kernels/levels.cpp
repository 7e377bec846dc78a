#include "kernels/levels.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/avx512.hpp"
#include "kernels/rounding.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/levels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/planes-inl.hpp"
#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

template <typename T>
void scale_row(T* row, std::size_t count, float gain, float offset) {
  for (std::size_t x = 0; x < count; ++x) {
    row[x] = to_pixel<T>((static_cast<float>(row[x]) * gain) + offset);
  }
}

template <typename T>
void mix_row(T* row, const T* other, std::size_t count, float share) {
  for (std::size_t x = 0; x < count; ++x) {
    row[x] = to_pixel<T>((static_cast<float>(row[x]) * (1 - share)) +
                         (static_cast<float>(other[x]) * share));
  }
}

/// Replaces each vector of uint8 `canvas` by `change(own, others)`, with the same bytes of `other`.
template <typename Change>
HWY_INLINE void change_bytes(const Canvas& canvas, const PixelView& other, const Change& change) {
  const std::int64_t row_bytes = canvas.width * canvas.channels;
  const bool dense = canvas.stride == row_bytes && other.stride == row_bytes;
  const std::int64_t rows = dense ? 1 : canvas.height;
  const auto count = static_cast<std::size_t>(row_bytes * (dense ? canvas.height : 1));
  const std::size_t rest = count % kVectorBytes;
  const std::size_t whole = count - rest;
  const auto run = [&](std::uint8_t* own, const std::uint8_t* others, std::size_t bytes) HWY_ATTR {
    for (std::size_t x = 0; x < bytes; x += kVectorBytes) {
      hn::StoreU(change(hn::LoadU(u8, own + x), hn::LoadU(u8, others + x)), u8, own + x);
    }
  };
  std::array<std::array<std::uint8_t, kVectorBytes>, 2> tails = {};
  for (std::int64_t y = 0; y < rows; ++y) {
    auto* own = canvas.row<std::uint8_t>(y);
    std::copy_n(own + whole, rest, tails[0].data());
    std::copy_n(other.row<std::uint8_t>(y) + whole, rest, tails[1].data());
    run(own, other.row<std::uint8_t>(y), whole);
    run(tails[0].data(), tails[1].data(), rest);
    std::copy_n(tails[0].data(), rest, own + whole);
  }
}

/// Works in 128ths of a level, and is within 0.008 of a level before it rounds. The gain is from 0
/// to just under 2.
void scale_bytes(const Canvas& canvas, float gain, float offset) {
  const U16 factor = hn::Set(u16, to_pixel<std::uint16_t>(gain * 32768));
  const U16 rise = hn::Set(u16, to_pixel<std::uint16_t>((offset * 128) + 64));
  const U16 fall = hn::Set(u16, to_pixel<std::uint16_t>((offset * -128) - 64));
  const auto scaled = [=](U16 levels) HWY_ATTR {
    const U16 sum = hn::SaturatedSub(hn::SaturatedAdd(hn::MulHigh(levels, factor), rise), fall);
    return hn::BitCast(i16, hn::ShiftRight<7>(sum));
  };
  change_bytes(canvas, canvas.view(), [=](U8 own, U8 /*others*/) HWY_ATTR {
    const auto [low, high] = unpack_shifted(own);
    return pack(scaled(low), scaled(high));
  });
}

void scale_bytes_as_floats(const Canvas& canvas, float gain, float offset) {
  const auto scaled = [=](U16 words) HWY_ATTR {
    auto levels = to_floats(words);
    for (F32& level : levels) {
      level = hn::Clamp(hn::Add(hn::Mul(level, hn::Set(f32, gain)), hn::Set(f32, offset)),
                        hn::Zero(f32), hn::Set(f32, 255));
    }
    return to_words(levels[0], levels[1]);
  };
  change_bytes(canvas, canvas.view(), [=](U8 own, U8 /*others*/) HWY_ATTR {
    return join_bytes(scaled(even_bytes(own)), scaled(odd_bytes(own)));
  });
}

/// The share is from -1 to 1.
void mix_bytes(const Canvas& canvas, const PixelView& other, float share) {
  const I16 weight = hn::Set(i16, to_pixel<std::int16_t>(share * 32768));
  change_bytes(canvas, other, [=](U8 own, U8 others) HWY_ATTR {
    const auto from = unpack(own);
    const auto to = unpack(others);
    const auto mixed = [&](std::size_t i) HWY_ATTR {
      return hn::Add(from[i], hn::MulFixedPoint15(hn::Sub(to[i], from[i]), weight));
    };
    return pack(mixed(0), mixed(1));
  });
}

#if HWY_TARGET == HWY_AVX3_DL
/// A table as two byte permutes, each of which reads the low seven bits of a level.
class ShuffleTable {
 public:
  explicit ShuffleTable(const LevelTable& table) {
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      parts_[i] = hn::LoadU(u8, &table[i * kVectorBytes]);
    }
  }

  [[nodiscard]] HWY_INLINE U8 look_up(U8 levels) const {
    const U8 low{_mm512_permutex2var_epi8(parts_[0].raw, levels.raw, parts_[1].raw)};
    const U8 high{_mm512_permutex2var_epi8(parts_[2].raw, levels.raw, parts_[3].raw)};
    return hn::IfThenElse(hn::TestBit(levels, hn::Set(u8, 128)), high, low);
  }

 private:
  std::array<U8, 4> parts_;
};
#elif HWY_TARGET == HWY_AVX2
/// A table as sixteen byte shuffles, each of which reads the low four bits of a level.
class ShuffleTable {
 public:
  explicit ShuffleTable(const LevelTable& table) {
    for (std::size_t i = 0; i < changes_.size(); ++i) {
      const auto part = [&](std::size_t at)
                            HWY_ATTR { return hn::LoadDup128(u8, &table[16 * at]); };
      changes_[i] = i % 8 == 0 ? part(i) : hn::Xor(part(i), part(i - 1));
    }
  }

  /// A shuffle gives 0 for a negative index, so a level collects the changes up to its own sixteen.
  [[nodiscard]] HWY_INLINE U8 look_up(U8 levels) const {
    U8 index = hn::And(levels, hn::Set(u8, 127));
    U8 low = hn::Zero(u8);
    U8 high = hn::Zero(u8);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < 8; ++i) {
      low = hn::Xor(low, hn::TableLookupBytesOr0(changes_[i], index));
      high = hn::Xor(high, hn::TableLookupBytesOr0(changes_[8 + i], index));
      index = hn::Sub(index, hn::Set(u8, 16));
      settle(low);
      settle(high);
      settle(index);
    }
    return hn::IfThenElse(hn::TestBit(levels, hn::Set(u8, 128)), high, low);
  }

 private:
  std::array<U8, 16> changes_;
};
#endif

}  // namespace

void scale_any_levels(const Canvas& canvas, float gain, float offset) {
  const auto count = static_cast<std::size_t>(canvas.width * canvas.channels);
  with_pixel_type(canvas.dtype, [&]<typename T>(T /*type*/) {
    if constexpr (sizeof(T) == 1) {
      (gain >= 0 && gain < 1.9999F ? scale_bytes : scale_bytes_as_floats)(canvas, gain, offset);
    } else {
      for (std::int64_t y = 0; y < canvas.height; ++y) {
        scale_row(canvas.row<T>(y), count, gain, offset);
      }
    }
  });
}

void mix_any_pixels(const Canvas& canvas, const PixelView& other, float share) {
  if (canvas.dtype == DType::uint8 && std::abs(share) <= 1) {
    mix_bytes(canvas, other, share);
    return;
  }
  const auto count = static_cast<std::size_t>(canvas.width * canvas.channels);
  with_pixel_type(canvas.dtype, [&]<typename T>(T /*type*/) {
    for (std::int64_t y = 0; y < canvas.height; ++y) {
      mix_row(canvas.row<T>(y), other.row<T>(y), count, share);
    }
  });
}

void look_up_any_levels(const Canvas& canvas, std::span<const LevelTable> tables) {
#if HWY_TARGET == HWY_AVX3_DL || HWY_TARGET == HWY_AVX2
  if (std::ranges::count(tables, tables[0]) == std::ssize(tables)) {
    const ShuffleTable table(tables[0]);
    change_bytes(canvas, canvas.view(),
                 [&](U8 own, U8 /*others*/) HWY_ATTR { return table.look_up(own); });
    return;
  }
  if (canvas.channels == 3) {
    const std::array shuffles = {ShuffleTable(tables[0]), ShuffleTable(tables[1]),
                                 ShuffleTable(tables[2])};
    change_planes(canvas, [&](std::span<Planes> batch) HWY_ATTR {
#pragma GCC unroll 1
      for (std::size_t channel = 0; channel < 3; ++channel) {
        for (Planes& planes : batch) {
          planes[channel] = shuffles[channel].look_up(planes[channel]);
        }
      }
    });
    return;
  }
#endif
  const auto channels = static_cast<std::size_t>(canvas.channels);
  const std::size_t count = static_cast<std::size_t>(canvas.width) * channels;
  for (std::int64_t y = 0; y < canvas.height; ++y) {
    auto* row = canvas.row<std::uint8_t>(y);
    for (std::size_t channel = 0; channel < channels; ++channel) {
      const LevelTable& table = tables[channel];
#pragma GCC unroll 4
      for (std::size_t x = channel; x < count; x += channels) {
        row[x] = table[row[x]];
      }
    }
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {
namespace {

/// Counts fewer than 2^32 pixels, whose number of channels divides kTallies. Neighbouring values go
/// to different tallies, so that in a flat area an increment need not wait for the one before.
template <std::size_t kTallies>
void count_in_turns(const PixelView& pixels, std::span<LevelCounts> counts) {
  // The padding keeps one level's tallies from being a multiple of 4 KiB apart.
  std::array<std::array<std::uint32_t, 256 + 16>, kTallies> tallies = {};
  const auto count = static_cast<std::size_t>(pixels.width * pixels.channels);
  for (std::int64_t y = 0; y < pixels.height; ++y) {
    const auto* row = pixels.row<std::uint8_t>(y);
    std::size_t x = 0;
    for (; x + (2 * kTallies) <= count; x += 2 * kTallies) {
#pragma GCC unroll 24
      for (std::size_t i = 0; i < 2 * kTallies; ++i) {
        ++tallies[i % kTallies][row[x + i]];
      }
    }
    for (; x < count; ++x) {
      ++tallies[x % kTallies][row[x]];
    }
  }
  for (std::size_t i = 0; i < kTallies; ++i) {
    LevelCounts& totals = counts[i % static_cast<std::size_t>(pixels.channels)];
    for (std::size_t level = 0; level < 256; ++level) {
      totals[level] += tallies[i][level];
    }
  }
}

}  // namespace

HWY_EXPORT(scale_any_levels);
HWY_EXPORT(mix_any_pixels);
HWY_EXPORT(look_up_any_levels);

void fill_pixels(const Canvas& canvas, std::span<const float> value) {
  if (canvas.height <= 0 || canvas.width <= 0) {
    return;
  }
  with_pixel_type(canvas.dtype, [&]<typename T>(T /*type*/) {
    const std::int64_t count = canvas.width * canvas.channels;
    T* first = canvas.row<T>(0);
    std::transform(value.begin(), value.begin() + canvas.channels, first, to_pixel<T>);
    for (std::int64_t done = canvas.channels; done < count; done *= 2) {
      std::copy_n(first, std::min(done, count - done), first + done);
    }
    for (std::int64_t y = 1; y < canvas.height; ++y) {
      std::copy_n(first, count, canvas.row<T>(y));
    }
  });
}

void scale_levels(const Canvas& canvas, float gain, float offset) {
  HWY_DYNAMIC_DISPATCH(scale_any_levels)(canvas, gain, offset);
}

void mix_pixels(const Canvas& canvas, const PixelView& other, float share) {
  HWY_DYNAMIC_DISPATCH(mix_any_pixels)(canvas, other, share);
}

void count_levels(const PixelView& pixels, std::span<LevelCounts> counts) {
  std::ranges::fill(counts, LevelCounts{});
  const auto channels = static_cast<std::size_t>(pixels.channels);
  if (12 % channels == 0 && pixels.height * pixels.width < (std::int64_t{1} << 32U)) {
    // Clearing and adding up twelve tallies takes nearly as long as counting a tile of CLAHE's.
    (channels == 1 ? count_in_turns<4> : count_in_turns<12>)(pixels, counts);
    return;
  }
  for (std::int64_t y = 0; y < pixels.height; ++y) {
    const auto* values = pixels.row<std::uint8_t>(y);
    for (std::int64_t x = 0; x < pixels.width; ++x) {
      for (std::size_t channel = 0; channel < channels; ++channel) {
        ++counts[channel][*values++];
      }
    }
  }
}

void look_up_levels(const Canvas& canvas, std::span<const LevelTable> tables) {
  HWY_DYNAMIC_DISPATCH(look_up_any_levels)(canvas, tables);
}

}  // namespace dlcache
#endif
