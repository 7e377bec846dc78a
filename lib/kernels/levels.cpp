#include "kernels/levels.hpp"

#include <algorithm>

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
  std::size_t x = 0;
  if constexpr (std::is_same_v<T, std::uint8_t>) {
    const auto scaled = [&](U16 words) HWY_ATTR {
      auto levels = to_floats(words);
      for (F32& level : levels) {
        level = hn::Clamp(hn::Add(hn::Mul(level, hn::Set(f32, gain)), hn::Set(f32, offset)),
                          hn::Zero(f32), hn::Set(f32, 255));
      }
      return to_words(levels[0], levels[1]);
    };
    for (; x + kVectorBytes <= count; x += kVectorBytes) {
      const U8 bytes = hn::LoadU(u8, row + x);
      hn::StoreU(join_bytes(scaled(even_bytes(bytes)), scaled(odd_bytes(bytes))), u8, row + x);
    }
  }
  for (; x < count; ++x) {
    row[x] = to_pixel<T>((static_cast<float>(row[x]) * gain) + offset);
  }
}

template <typename T>
void mix_row(T* row, const T* other, std::size_t count, float share) {
  std::size_t x = 0;
  if constexpr (std::is_same_v<T, std::uint8_t>) {
    const I16 weight = hn::Set(i16, to_pixel<std::int16_t>(share * 32768));
    const auto mixed = [&](U16 a, U16 b) HWY_ATTR {
      const I16 change = hn::MulFixedPoint15(hn::BitCast(i16, hn::Sub(b, a)), weight);
      return hn::Add(a, hn::BitCast(u16, change));
    };
    for (; share >= 0 && share <= 1 && x + kVectorBytes <= count; x += kVectorBytes) {
      const U8 a = hn::LoadU(u8, row + x);
      const U8 b = hn::LoadU(u8, other + x);
      hn::StoreU(join_bytes(mixed(even_bytes(a), even_bytes(b)), mixed(odd_bytes(a), odd_bytes(b))),
                 u8, row + x);
    }
  }
  for (; x < count; ++x) {
    row[x] = to_pixel<T>((static_cast<float>(row[x]) * (1 - share)) +
                         (static_cast<float>(other[x]) * share));
  }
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
    for (std::size_t i = 0; i < 256; ++i) {
      changes_[i] = i % 128 < 16 ? table[i] : table[i] ^ table[i - 16];
    }
  }

  /// A shuffle gives 0 for a negative index, so a level collects the changes up to its own sixteen.
  [[nodiscard]] HWY_INLINE U8 look_up(U8 levels) const {
    U8 index = hn::And(levels, hn::Set(u8, 127));
    U8 low = hn::Zero(u8);
    U8 high = hn::Zero(u8);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < 128; i += 16) {
      low = hn::Xor(low, hn::TableLookupBytesOr0(hn::LoadDup128(u8, &changes_[i]), index));
      high = hn::Xor(high, hn::TableLookupBytesOr0(hn::LoadDup128(u8, &changes_[128 + i]), index));
      index = hn::Sub(index, hn::Set(u8, 16));
    }
    return hn::IfThenElse(hn::TestBit(levels, hn::Set(u8, 128)), high, low);
  }

 private:
  alignas(16) LevelTable changes_ = {};
};
#endif

}  // namespace

void scale_any_levels(const Canvas& canvas, float gain, float offset) {
  const auto count = static_cast<std::size_t>(canvas.width * canvas.channels);
  with_pixel_type(canvas.dtype, [&]<typename T>(T /*type*/) {
    for (std::int64_t y = 0; y < canvas.height; ++y) {
      scale_row(canvas.row<T>(y), count, gain, offset);
    }
  });
}

void mix_any_pixels(const Canvas& canvas, const PixelView& other, float share) {
  const auto count = static_cast<std::size_t>(canvas.width * canvas.channels);
  with_pixel_type(canvas.dtype, [&]<typename T>(T /*type*/) {
    for (std::int64_t y = 0; y < canvas.height; ++y) {
      mix_row(canvas.row<T>(y), other.row<T>(y), count, share);
    }
  });
}

void look_up_any_levels(const Canvas& canvas, std::span<const LevelTable> tables) {
#if HWY_TARGET == HWY_AVX3_DL || HWY_TARGET == HWY_AVX2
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

/// How many neighbouring values go to different tallies, so that in a flat area an increment need
/// not wait for the one before. The usual channel counts divide it.
constexpr std::size_t kTallies = 12;

/// For fewer than 2^32 pixels.
void count_in_turns(const PixelView& pixels, std::span<LevelCounts> counts) {
  // The padding keeps one level's tallies from being a multiple of 4 KiB apart.
  std::array<std::array<std::uint32_t, 256 + 16>, kTallies> tallies = {};
  const auto count = static_cast<std::size_t>(pixels.width * pixels.channels);
  for (std::int64_t y = 0; y < pixels.height; ++y) {
    const auto* row = pixels.row<std::uint8_t>(y);
    std::size_t x = 0;
    for (; x + kTallies <= count; x += kTallies) {
#pragma GCC unroll 12
      for (std::size_t i = 0; i < kTallies; ++i) {
        ++tallies[i][row[x + i]];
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
  if (kTallies % channels == 0 && pixels.height * pixels.width < (std::int64_t{1} << 32U)) {
    count_in_turns(pixels, counts);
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
