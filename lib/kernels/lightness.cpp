// Writing works in 16-bit fixed point, where 32768 stands for 1 unless a comment says otherwise.
// Each curve is a straight toe and a quartic that was fitted to minimise the largest error. The two
// roots are quartics in the square root, which follow their steep starts far better.
#include "kernels/lightness.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/lightness.cpp"
#include <hwy/foreach_target.h>

#include "kernels/planes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

/// One vector for each of R, G and B, or of X, Y and Z relative to white.
using Triple = std::array<I16, 3>;
using Quartic = std::array<double, 5>;

/// CIELAB's cube roots are on this scale, at which 16 bits hold the root of anything up to 2.
constexpr double kRootOne = 26008;
/// Below the cube of kKnee, the cube root gives way to a line with this slope and intercept.
constexpr double kKnee = 6.0 / 29;
constexpr double kToeSlope = 841.0 / 108;
constexpr double kToeStart = 4.0 / 29;

constexpr std::int16_t rounded(double value) {
  return static_cast<std::int16_t>(static_cast<int>((2 * value) + (value < 0 ? -1 : 1)) / 2);
}

HWY_INLINE I16 constant(double value) { return hn::Set(i16, rounded(value)); }

HWY_INLINE I16 times(I16 value, double factor) {
  return hn::MulFixedPoint15(value, constant(factor * 32768));
}

/// The coefficients start with the constant. In the result, `one` stands for 1.
HWY_INLINE I16 evaluate(const Quartic& coefficients, I16 x, double one) {
  I16 sum = constant(coefficients[4] * one);
#pragma GCC unroll 4
  for (std::size_t i = 1; i <= 4; ++i) {
    // Near white, a partial sum can pass 1.
    sum = hn::SaturatedAdd(hn::MulFixedPoint15(sum, x), constant(coefficients[4 - i] * one));
  }
  return sum;
}

HWY_INLINE I16 square_root(I16 value) {
  const auto root = [&](I16 picker) HWY_ATTR {
    return hn::Sqrt(hn::ConvertTo(f32, multiply_pairs(value, picker)));
  };
  return hn::BitCast(i16, to_words(root(word_pairs(32767, 0)), root(word_pairs(0, 32767))));
}

HWY_INLINE I16 to_linear(U16 levels) {
  const I16 x = hn::BitCast(i16, hn::ShiftLeft<7>(levels));
  // NOLINTNEXTLINE(modernize-use-std-numbers): the likeness to a constant is chance.
  constexpr Quartic kCurve = {0.001039, 0.028644, 0.564142, 0.53379, -0.119188};
  return hn::IfThenElse(hn::Lt(x, constant(10.5 * 128)), times(x, 256.0 / 255 / 12.92),
                        evaluate(kCurve, x, 32768));
}

HWY_INLINE U16 to_levels(I16 linear) {
  constexpr Quartic kCurve = {-0.037007, 1.447928, -0.944944, 0.842878, -0.3096};
  const I16 curve = times(evaluate(kCurve, square_root(linear), 255 * 64), 1.0 / 64);
  return hn::BitCast(u16, hn::IfThenElse(hn::Lt(linear, constant(0.0031308 * 32768)),
                                         times(linear, 12.92 * 255 / 32768), curve));
}

HWY_INLINE I16 to_root(I16 linear) {
  constexpr Quartic kCurve = {0.065467, 1.653887, -1.628889, 1.4044, -0.495786};
  const I16 half = evaluate(kCurve, square_root(linear), kRootOne / 2);
  const I16 toe = hn::Add(times(hn::ShiftLeft<3>(linear), kToeSlope * kRootOne / 32768 / 8),
                          constant(kToeStart * kRootOne));
  return hn::IfThenElse(hn::Lt(linear, constant(kKnee * kKnee * kKnee * 32768)), toe,
                        hn::Add(half, half));
}

/// In the result, 16384 stands for 1.
HWY_INLINE I16 from_root(I16 root) {
  const I16 toe =
      times(hn::Sub(root, constant(kToeStart * kRootOne)), 16384 / kRootOne / kToeSlope);
  return hn::IfThenElse(hn::Lt(root, constant(kKnee * kRootOne)), toe,
                        hn::MulFixedPoint15(hn::MulFixedPoint15(root, root), root));
}

// Each row of the two matrices sums to 1, so the middle column is implied and grey stays grey.
HWY_INLINE Triple to_xyz(const Triple& rgb) {
  const auto row = [&](double red, double blue) HWY_ATTR {
    return hn::Add(
        rgb[1], hn::Add(times(hn::Sub(rgb[0], rgb[1]), red), times(hn::Sub(rgb[2], rgb[1]), blue)));
  };
  // NOLINTNEXTLINE(modernize-use-std-numbers): the likeness to a constant is chance.
  return {row(0.433953, 0.189828), row(0.212671, 0.072169), row(0.017758, 0.872766)};
}

/// In `xyz`, 16384 stands for 1. The result is clipped to the gamut.
HWY_INLINE Triple to_rgb(const Triple& xyz) {
  const I16 x = hn::SaturatedSub(xyz[0], xyz[1]);
  const I16 z = hn::SaturatedSub(xyz[2], xyz[1]);
  const auto row = [&](double of_x, double of_z) HWY_ATTR {
    const I16 weights = word_pairs(rounded(of_x * 8192), rounded(of_z * 8192));
    const I16 change =
        pack(hn::ShiftRight<13>(multiply_pairs(hn::InterleaveLower(i16, x, z), weights)),
             hn::ShiftRight<13>(multiply_pairs(hn::InterleaveUpper(i16, x, z), weights)));
    const I16 half = hn::Max(hn::SaturatedAdd(xyz[1], change), hn::Zero(i16));
    return hn::SaturatedAdd(half, half);
  };
  return {row(3.079933, -0.542782), row(-0.921235, 0.045244), row(0.052891, 1.151152)};
}

HWY_NOINLINE void relight(std::span<Planes> batch, const std::uint8_t* levels) {
  // The even and the odd bytes of each vector take one place each.
  std::array<Triple, 2 * kPlaneBatch> memory;
  const std::span words(memory.data(), 2 * batch.size());
  for (std::size_t i = 0; i < batch.size(); ++i) {
    for (std::size_t c = 0; c < 3; ++c) {
      words[2 * i][c] = to_linear(even_bytes(batch[i][c]));
      words[(2 * i) + 1][c] = to_linear(odd_bytes(batch[i][c]));
    }
  }
  for (Triple& triple : words) {
    triple = to_xyz(triple);
  }
  for (Triple& triple : words) {
    triple = {to_root(triple[0]), to_root(triple[1]), to_root(triple[2])};
  }
  for (std::size_t i = 0; i < words.size(); ++i) {
    const U8 both = hn::LoadU(u8, levels + (i / 2 * kVectorBytes));
    const U16 level = hn::ShiftLeft<7>(i % 2 == 0 ? even_bytes(both) : odd_bytes(both));
    const I16 y = hn::Add(times(hn::BitCast(i16, level), (1 - kToeStart) * kRootOne / 255 / 128),
                          constant(kToeStart * kRootOne));
    const auto moved = [&](std::size_t c) HWY_ATTR {
      return from_root(hn::SaturatedAdd(y, hn::Sub(words[i][c], words[i][1])));
    };
    words[i] = to_rgb({moved(0), from_root(y), moved(2)});
  }
  for (std::size_t i = 0; i < batch.size(); ++i) {
    for (std::size_t c = 0; c < 3; ++c) {
      batch[i][c] = join_bytes(to_levels(words[2 * i][c]), to_levels(words[(2 * i) + 1][c]));
    }
  }
}

}  // namespace

void write_any_lightness(std::span<const std::uint8_t> levels, std::uint8_t* pixels) {
  const PlaneShuffles shuffles;
  std::array<Planes, kPlaneBatch> planes;
  const auto change = [&](const std::uint8_t* wanted, std::uint8_t* own, std::size_t vectors)
                          HWY_ATTR {
                            const std::span batch(planes.data(), vectors);
                            shuffles.split(own, batch);
                            relight(batch, wanted);
                            shuffles.join(batch, own);
                          };
  const std::size_t vectors = levels.size() / kVectorBytes;
  for (std::size_t i = 0; i < vectors; i += kPlaneBatch) {
    change(&levels[i * kVectorBytes], pixels + (i * kPlanesBytes),
           std::min(kPlaneBatch, vectors - i));
  }
  if (const auto rest = levels.subspan(vectors * kVectorBytes); !rest.empty()) {
    std::array<std::uint8_t, kPlanesBytes> last_pixels = {};
    std::array<std::uint8_t, kVectorBytes> last_levels = {};
    std::ranges::copy(rest, last_levels.data());
    std::copy_n(pixels + (vectors * kPlanesBytes), 3 * rest.size(), last_pixels.data());
    change(last_levels.data(), last_pixels.data(), 1);
    std::copy_n(last_pixels.data(), 3 * rest.size(), pixels + (vectors * kPlanesBytes));
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {
namespace {

/// These round where OpenCV's do. Equalising would magnify any difference from its lightness.
struct LightnessTables {
  static constexpr int kWhite = 2040;

  /// Holds each channel's share of Y, where 4096 × kWhite is white.
  std::array<std::array<std::uint32_t, 256>, 3> shares = {};
  std::array<std::uint8_t, kWhite + 1> levels = {};

  LightnessTables() {
    for (std::size_t level = 0; level < 256; ++level) {
      const double x = static_cast<double>(level) / 255;
      const auto linear = static_cast<std::uint32_t>(
          std::lround(kWhite * (x <= 0.04045 ? x / 12.92 : std::pow((x + 0.055) / 1.055, 2.4))));
      shares[0][level] = (871 * linear) + 2048;
      shares[1][level] = 2929 * linear;
      shares[2][level] = 296 * linear;
    }
    for (std::size_t i = 0; i < levels.size(); ++i) {
      const double y = static_cast<double>(i) / kWhite;
      const double root = y < 216.0 / 24389 ? (y * 841 / 108) + (4.0 / 29) : std::cbrt(y);
      levels[i] =
          static_cast<std::uint8_t>(std::lround((296 * std::round(root * 32768) / 32768) - 40.8));
    }
  }
};

}  // namespace

HWY_EXPORT(write_any_lightness);

void read_lightness(const std::uint8_t* pixels, std::span<std::uint8_t> levels) {
  static const LightnessTables tables;
  const auto& [red, green, blue] = tables.shares;
#pragma GCC unroll 4
  for (std::size_t x = 0; x < levels.size(); ++x, pixels += 3) {
    // The number of loads limits this loop, so red and green share one.
    std::uint16_t pair = 0;
    std::memcpy(&pair, pixels, sizeof pair);
    levels[x] = tables.levels[(red[pair & 0xffU] + green[pair >> 8U] + blue[pixels[2]]) >> 12U];
  }
}

void write_lightness(std::span<const std::uint8_t> levels, std::uint8_t* pixels) {
  HWY_DYNAMIC_DISPATCH(write_any_lightness)(levels, pixels);
}

}  // namespace dlcache
#endif
