// adjust_hsv never divides to find a hue. It works on each channel's depth below the pixel's
// largest: saturation and value scale all three depths by one factor, whole sixths of a turn swap
// and invert them, and what is left of the turn moves each by an amount that the next channel
// decides.
#include "kernels/colour.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/avx512.hpp"
#include "kernels/rounding.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/colour.cpp"
#include <hwy/foreach_target.h>

#include "kernels/planes-inl.hpp"
#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

constexpr std::array kGrayWeights = {0.299, 0.587, 0.114};

using Words = std::array<U16, 3>;

HWY_INLINE Words even_words(const Planes& in) {
  return {even_bytes(in[0]), even_bytes(in[1]), even_bytes(in[2])};
}

HWY_INLINE Words odd_words(const Planes& in) {
  return {odd_bytes(in[0]), odd_bytes(in[1]), odd_bytes(in[2])};
}

/// What becomes of a vector of pixels, in 256ths of a level, for its even bytes or its odd ones.
struct Scaling {
  /// The new largest value, plus a half for rounding.
  U16 level;
  /// The factor for each depth.
  U16 gain;
};

/// `chroma` is the largest depth, or 1 for a gray pixel.
HWY_INLINE Scaling scaling_of(U16 largest, U16 chroma, F32 value, F32 inverse_saturation) {
  const auto old = to_floats(largest);
  const auto least = to_floats(chroma);
  std::array<F32, 2> top;
  std::array<F32, 2> gain;
  for (std::size_t i = 0; i < 2; ++i) {
    top[i] = hn::Min(hn::Mul(old[i], value), hn::Set(f32, 255 * 256));
    gain[i] = hn::Div(top[i], hn::Max(hn::Mul(old[i], inverse_saturation), least[i]));
  }
  return {hn::Add(to_words(top[0], top[1]), hn::Set(u16, 128)), to_words(gain[0], gain[1])};
}

/// How far the hue moves if it is multiplied, as the change of one depth. `depths` are in the order
/// of the turn, and `gain` is in units of 2^-19.
HWY_INLINE U16 scaled_turn(const Words& depths, bool backwards, U16 chroma, const Scaling& scaling,
                           U16 gain) {
  const U16 red = depths[0];
  const U16 green = depths[backwards ? 2 : 1];
  const U16 blue = depths[backwards ? 1 : 2];
  const U16 third = hn::Add(chroma, chroma);
  const U16 two_thirds = hn::Add(third, third);
  // The hue in sixths of a turn, times the chroma.
  const U16 near_red = hn::Add(hn::Sub(blue, green),
                               hn::IfThenElseZero(hn::Lt(blue, green), hn::Add(third, two_thirds)));
  const U16 near_green = hn::Add(third, hn::Sub(red, blue));
  const U16 near_blue = hn::Add(two_thirds, hn::Sub(green, red));
  const U16 hue =
      hn::IfThenElse(hn::Eq(red, hn::Zero(u16)), near_red,
                     hn::IfThenElse(hn::Eq(green, hn::Zero(u16)), near_green, near_blue));
  const U16 levels = hn::MulHigh(hn::ShiftLeft<5>(hue), gain);
  return hn::Or(hn::ShiftLeft<8>(hn::MulHigh(levels, scaling.gain)),
                hn::ShiftRight<8>(hn::Mul(levels, scaling.gain)));
}

/// Returns `level` less each turned depth. `shallow` is the turn as the change of one depth: up to
/// half of the `deepest`, for half of a sixth.
template <class V>
HWY_INLINE std::array<V, 3> turn_hue(const std::array<V, 3>& depths, V deepest, V shallow,
                                     V level) {
  const V deep = hn::Sub(deepest, shallow);
  const auto turned = [&](V depth, V next) HWY_ATTR {
    const V sunk = hn::SaturatedAdd(depth, hn::SaturatedSub(shallow, next));
    const V raised = hn::SaturatedSub(sunk, hn::SaturatedSub(next, deep));
    return hn::SaturatedSub(level, hn::Min(raised, deepest));
  };
  return {turned(depths[0], depths[1]), turned(depths[1], depths[2]), turned(depths[2], depths[0])};
}

/// Replaces each value by its depth or, if `inverts`, by its height above the pixel's smallest.
/// Returns the largest value and the chroma.
HWY_INLINE std::array<U8, 2> to_depths(Planes& planes, bool inverts) {
  const U8 smallest = hn::Min(hn::Min(planes[0], planes[1]), planes[2]);
  const U8 largest = hn::Max(hn::Max(planes[0], planes[1]), planes[2]);
  for (U8& plane : planes) {
    plane = inverts ? hn::Sub(plane, smallest) : hn::Sub(largest, plane);
  }
  return {largest, hn::Sub(largest, smallest)};
}

HWY_INLINE U8 join_high_bytes(U16 even, U16 odd) {
  return hn::BitCast(u8, hn::Or(hn::ShiftRight<8>(even), hn::And(odd, hn::Set(u16, 0xff00))));
}

/// The sums of the elements whose places in their rows are the same modulo 3.
template <typename T>
std::array<double, 3> sum_thirds(const PixelView& pixels) {
  using Sum = std::conditional_t<sizeof(T) == 1, std::uint16_t, double>;
  constexpr std::size_t kLanes = sizeof(T) == 1 ? 96 : 12;
  // A run is short enough that the sums of its bytes fit in 16 bits.
  constexpr std::size_t kRun = 256 * kLanes;
  const bool dense = pixels.stride == pixels.width * pixels.pixel_bytes();
  const auto count =
      static_cast<std::size_t>(pixels.width * pixels.channels * (dense ? pixels.height : 1));
  std::array<double, kLanes> totals = {};
  for (std::int64_t y = 0; y < (dense ? 1 : pixels.height); ++y) {
    const T* row = pixels.row<T>(y);
    for (std::size_t x = 0; x < count;) {
      const std::size_t stop = std::min(x + kRun, count);
      std::array<Sum, kLanes> sums = {};
      for (; x + kLanes <= stop; x += kLanes) {
        for (std::size_t i = 0; i < kLanes; ++i) {
          sums[i] += row[x + i];
        }
      }
      for (std::size_t i = 0; x < stop; ++i, ++x) {
        sums[i] += row[x];
      }
      for (std::size_t i = 0; i < kLanes; ++i) {
        totals[i] += sums[i];
      }
    }
  }
  std::array<double, 3> thirds = {};
  for (std::size_t i = 0; i < kLanes; ++i) {
    thirds[i % 3] += totals[i];
  }
  return thirds;
}

/// A turn of the hue, as whole sixths and a rest of up to half a sixth either way.
struct HueTurn {
  double rest;
  /// Half a turn inverts the depths, and each third passes them on to the next channel.
  bool inverts;
  /// These give the channels in the order of the turn, and where their results go.
  std::array<std::size_t, 3> from, to;

  explicit HueTurn(float turn) {
    const double sixths = 6 * (double{turn} - std::floor(turn));
    const auto whole = static_cast<std::size_t>(std::lround(sixths));
    rest = sixths - static_cast<double>(whole);
    inverts = whole % 2 == 1;
    const std::size_t thirds = (whole + (inverts ? 3 : 0)) / 2;
    from = {0, rest < 0 ? 2U : 1U, rest < 0 ? 1U : 2U};
    to = {thirds % 3, (from[1] + thirds) % 3, (from[2] + thirds) % 3};
  }
};

/// If nothing is scaled, only the turn has a fraction. Rounding that first lets the rest use bytes.
void change_hue(const Canvas& canvas, const HueTurn turn, std::uint8_t* planes) {
  const I16 share =
      hn::Set(i16, to_pixel<std::int16_t>(static_cast<float>(std::abs(turn.rest) * 32768)));
  const auto change = [=](std::span<Planes> batch) HWY_ATTR {
    for (Planes& pixels : batch) {
      Planes depths = {pixels[turn.from[0]], pixels[turn.from[1]], pixels[turn.from[2]]};
      const auto [largest, chroma] = to_depths(depths, turn.inverts);
      const auto [low, high] = unpack(chroma);
      const U8 shallow = pack(hn::MulFixedPoint15(low, share), hn::MulFixedPoint15(high, share));
      const Planes turned = turn_hue(depths, chroma, shallow, largest);
      for (std::size_t plane = 0; plane < 3; ++plane) {
        pixels[turn.to[plane]] = turned[plane];
      }
    }
  };
  change_planes(canvas, change, planes);
}

template <bool kScalesHue>
void change_hsv(const Canvas& canvas, const HueTurn turn, float saturation, float value,
                std::uint8_t* planes) {
  const double rest = turn.rest;
  const U16 small_turn =
      hn::Set(u16, static_cast<std::uint16_t>(std::abs(rest) * 65536 * (kScalesHue ? 8.0 / 6 : 1)));
  const auto turned = [&](const Words& depths, U16 chroma, const Scaling& scaling) HWY_ATTR {
    const auto scaled = [&](U16 depth) HWY_ATTR { return hn::Mul(depth, scaling.gain); };
    const U16 shallow = kScalesHue ? scaled_turn(depths, rest < 0, chroma, scaling, small_turn)
                                   : hn::MulHigh(scaled(chroma), small_turn);
    return turn_hue(Words{scaled(depths[0]), scaled(depths[1]), scaled(depths[2])}, scaled(chroma),
                    shallow, scaling.level);
  };
  const F32 value_gain = hn::Set(f32, 256 * std::clamp(value, 0.0F, 255.0F));
  const F32 inverse_saturation = hn::Set(f32, 1 / std::max(saturation, 1e-6F));

  const auto change = [&](std::span<Planes> batch) HWY_ATTR {
    std::array<U8, kPlaneBatch> largest;
    std::array<U8, kPlaneBatch> chroma;
    std::array<std::array<Scaling, 2>, kPlaneBatch> scalings;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const auto [top, range] = to_depths(batch[i], turn.inverts);
      largest[i] = top;
      chroma[i] = range;
    }
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const U8 least = hn::Max(chroma[i], hn::Set(u8, 1));
      scalings[i] = {
          scaling_of(even_bytes(largest[i]), even_bytes(least), value_gain, inverse_saturation),
          scaling_of(odd_bytes(largest[i]), odd_bytes(least), value_gain, inverse_saturation)};
    }
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const Planes depths = {batch[i][turn.from[0]], batch[i][turn.from[1]],
                             batch[i][turn.from[2]]};
      const Words even = turned(even_words(depths), even_bytes(chroma[i]), scalings[i][0]);
      const Words odd = turned(odd_words(depths), odd_bytes(chroma[i]), scalings[i][1]);
      for (std::size_t plane = 0; plane < 3; ++plane) {
        batch[i][turn.to[plane]] = join_high_bytes(even[plane], odd[plane]);
      }
    }
  };
  change_planes<true>(canvas, change, planes);
}

/// Computes value + (value - grey) × (factor - 1), for a factor from 0 to just under 2. It is
/// within 0.009 of a level before it rounds.
void scale_chroma_in_words(const Canvas& canvas, float factor) {
  const I16 gain = hn::Set(i16, to_pixel<std::int16_t>((factor - 1) * 32768));
  const auto scaled = [=](I16 red, I16 green, I16 blue) HWY_ATTR {
    const I16 redder = hn::Sub(red, green);
    const I16 bluer = hn::Sub(blue, green);
    const auto sum = [&](std::int16_t of_red, std::int16_t of_blue) HWY_ATTR {
      return hn::Add(hn::Mul(redder, hn::Set(i16, of_red)), hn::Mul(bluer, hn::Set(i16, of_blue)));
    };
    // This is green less grey, in 128ths of a level. In those, the weights of red and blue are
    // 38 + 17 / 62.5 and 14 + 37 / 62.5.
    const I16 base = hn::Add(sum(-38, -14), hn::MulFixedPoint15(sum(-17, -37), hn::Set(i16, 524)));
    const auto moved = [&](I16 value, I16 distance) HWY_ATTR {
      return hn::Add(value, hn::MulFixedPoint15(hn::MulHigh(distance, gain), hn::Set(i16, 512)));
    };
    return std::array{moved(red, hn::Add(base, hn::ShiftLeft<7>(redder))), moved(green, base),
                      moved(blue, hn::Add(base, hn::ShiftLeft<7>(bluer)))};
  };
  change_planes(canvas, [=](std::span<Planes> batch) HWY_ATTR {
    for (Planes& planes : batch) {
      const std::array words = {unpack(planes[0]), unpack(planes[1]), unpack(planes[2])};
      const auto low = scaled(words[0][0], words[1][0], words[2][0]);
      const auto high = scaled(words[0][1], words[1][1], words[2][1]);
      planes = {pack(low[0], high[0]), pack(low[1], high[1]), pack(low[2], high[2])};
    }
  });
}

}  // namespace

void change_rgb_hsv(const Canvas& canvas, const HsvChange& change, std::uint8_t* planes) {
  const HueTurn turn(change.hue);
  if (change.saturation == 1 && change.value == 1 && !change.scales_hue) {
    change_hue(canvas, turn, planes);
    return;
  }
  (change.scales_hue ? change_hsv<true> : change_hsv<false>)(canvas, turn, change.saturation,
                                                             change.value, planes);
}

void scale_rgb_chroma(const Canvas& canvas, float factor) {
  if (factor >= 0 && factor < 1.9999F) {
    scale_chroma_in_words(canvas, factor);
    return;
  }
  const auto weight = [](std::size_t plane) HWY_ATTR {
    return hn::Set(f32, static_cast<float>(kGrayWeights[plane]));
  };
  const auto scaled = [&](const Words& in) HWY_ATTR {
    const std::array levels = {to_floats(in[0]), to_floats(in[1]), to_floats(in[2])};
    const auto result = [&](std::size_t plane, std::size_t i) HWY_ATTR {
      const F32 gray =
          hn::MulAdd(levels[0][i], weight(0),
                     hn::MulAdd(levels[1][i], weight(1), hn::Mul(levels[2][i], weight(2))));
      return hn::Clamp(hn::MulAdd(hn::Sub(levels[plane][i], gray), hn::Set(f32, factor), gray),
                       hn::Zero(f32), hn::Set(f32, 255));
    };
    return Words{to_words(result(0, 0), result(0, 1)), to_words(result(1, 0), result(1, 1)),
                 to_words(result(2, 0), result(2, 1))};
  };
  change_planes(canvas, [&](std::span<Planes> batch) HWY_ATTR {
    for (Planes& planes : batch) {
      const Words even = scaled(even_words(planes));
      const Words odd = scaled(odd_words(planes));
      planes = {join_bytes(even[0], odd[0]), join_bytes(even[1], odd[1]),
                join_bytes(even[2], odd[2])};
    }
  });
}

double mean_any_gray(const PixelView& pixels) {
  std::array<double, 3> sums = {};
  with_pixel_type(pixels.dtype, [&]<typename T>(T /*type*/) { sums = sum_thirds<T>(pixels); });
  double gray = 0;
  for (std::size_t i = 0; i < 3; ++i) {
    gray += pixels.channels == 3 ? sums[i] * kGrayWeights[i]
                                 : sums[i] / static_cast<double>(pixels.channels);
  }
  return gray / static_cast<double>(pixels.height * pixels.width);
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(change_rgb_hsv);
HWY_EXPORT(scale_rgb_chroma);
HWY_EXPORT(mean_any_gray);

void adjust_hsv(const Canvas& canvas, const HsvChange& change) {
  HWY_DYNAMIC_DISPATCH(change_rgb_hsv)(canvas, change, nullptr);
}

bool stream_adjusted_hsv(const Canvas& canvas, const HsvChange& change, const PixelTarget& target) {
  const auto area = static_cast<std::uintptr_t>(canvas.height * canvas.width);
  if (!target.streaming || !target.planar || target.dtype != DType::uint8 ||
      canvas.stride != 3 * canvas.width ||
      (reinterpret_cast<std::uintptr_t>(target.data) | area) % 64 != 0) {
    return false;
  }
  HWY_DYNAMIC_DISPATCH(change_rgb_hsv)(canvas, change,
                                       reinterpret_cast<std::uint8_t*>(target.data));
  hwy::FlushStream();
  return true;
}

void scale_chroma(const Canvas& canvas, float factor) {
  HWY_DYNAMIC_DISPATCH(scale_rgb_chroma)(canvas, factor);
}

double mean_gray(const PixelView& pixels) { return HWY_DYNAMIC_DISPATCH(mean_any_gray)(pixels); }

}  // namespace dlcache
#endif
