#include "kernels/resample.hpp"

#include <fmt/format.h>

#include <numbers>
#include <numeric>
#include <vector>

#include "support/elements.hpp"
#include "support/simd_test.hpp"
#include "support/values.hpp"

namespace dlcache::test {
namespace {

Taps identity(std::size_t size) {
  Taps taps;
  taps.reset(size, 1);
  std::iota(taps.first.begin(), taps.first.end(), 0);
  std::ranges::fill(taps.count, 1);
  std::ranges::fill(taps.table, 1.0F);
  return taps;
}

Taps flipped(Taps taps, std::int64_t inputs) {
  for (std::size_t i = 0; i < taps.size(); ++i) {
    taps.first[i] = static_cast<std::int32_t>(inputs) - taps.first[i] - taps.count[i];
    std::ranges::reverse(taps.weights(i));
  }
  return taps;
}

/// An antialiased resize: bilinear with a radius of 1, and otherwise Lanczos.
Taps resizing(std::int64_t inputs, std::int64_t outputs, int radius) {
  const auto sinc = [](double x) {
    return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi);
  };
  const double step = static_cast<double>(inputs) / static_cast<double>(outputs);
  const double stretch = std::max(step, 1.0);
  Taps taps;
  taps.reset(static_cast<std::size_t>(outputs), static_cast<std::size_t>(2 * radius * stretch) + 2);
  for (std::size_t i = 0; i < taps.size(); ++i) {
    const double centre = (static_cast<double>(i) + 0.5) * step;
    const auto stop = std::min<std::int64_t>(std::lround(centre + (radius * stretch)), inputs);
    taps.first[i] = std::max(static_cast<int>(std::lround(centre - (radius * stretch))), 0);
    taps.count[i] = static_cast<int>(stop) - taps.first[i];
    float sum = 0;
    for (int input = taps.first[i]; float& weight : taps.weights(i)) {
      const double x = (input++ + 0.5 - centre) / stretch;
      weight = static_cast<float>(radius == 1 ? std::max(1 - std::abs(x), 0.0)
                                              : sinc(x) * sinc(x / radius));
      sum += weight;
    }
    for (float& weight : taps.weights(i)) {
      weight /= sum;
    }
  }
  return taps;
}

/// Weights in steps of 1/128, which fixed point holds exactly. The outputs run forwards, run
/// backwards, or jump about.
Taps exact_taps(std::int64_t inputs, std::int64_t outputs, std::int64_t most, bool negative,
                Random& random) {
  most = std::min(most, inputs);
  const auto order = random.below(4);
  Taps taps;
  taps.reset(static_cast<std::size_t>(outputs), static_cast<std::size_t>(most));
  for (std::size_t i = 0; i < taps.size(); ++i) {
    const std::int64_t count = 1 + random.below(most);
    const std::int64_t starts = inputs - count + 1;
    taps.count[i] = static_cast<std::int32_t>(count);
    taps.first[i] = static_cast<std::int32_t>(
        order == 0 ? random.below(starts) : static_cast<std::int64_t>(i) * starts / outputs);
    std::int64_t left = 128;
    for (float& weight : taps.weights(i)) {
      const std::int64_t share = random.below(std::max<std::int64_t>(left, 0) + 1);
      const std::int64_t signed_share = negative && random.below(3) == 0 ? -random.below(9) : share;
      weight = static_cast<float>(signed_share) / 128;
      left -= signed_share;
    }
    taps.weights(i).back() += static_cast<float>(left) / 128;
  }
  return order == 1 ? flipped(taps, inputs) : taps;
}

struct Case {
  DType dtype = DType::uint8;
  std::int64_t height = 1;
  std::int64_t width = 1;
  std::int64_t channels = 3;
  Taps rows = {};
  Taps columns = {};
  DType target = DType::uint8;
  /// Every source element, in place of noise.
  std::optional<std::byte> flat = std::nullopt;
  /// The reference rounds after each axis, as the fixed-point kernels do.
  bool rounds = false;
  bool transposed = false;
};

/// Applies `taps` to the middle axis of `outer` × inputs × `inner` values.
std::vector<double> blend(const Case& spec, const std::vector<double>& in, const Taps& taps,
                          std::size_t outer, std::size_t inner) {
  std::vector<double> out(outer * taps.size() * inner);
  for (std::size_t at = 0; at < out.size(); ++at) {
    const std::size_t i = at / inner % taps.size();
    std::size_t from = (at / inner / taps.size() * (in.size() / outer)) +
                       (static_cast<std::size_t>(taps.first[i]) * inner) + (at % inner);
    for (const float weight : taps.weights(i)) {
      out[at] += weight * in[from];
      from += inner;
    }
    if (spec.dtype == DType::uint8 && spec.channels <= 4) {
      out[at] = std::clamp(spec.rounds ? std::floor(out[at] + 0.5) : out[at], 0.0, 255.0);
    }
  }
  return out;
}

std::vector<double> reference(const Case& spec, const PixelView& source, bool rows_first) {
  const auto channels = static_cast<std::size_t>(spec.channels);
  const auto row = static_cast<std::size_t>(spec.width) * channels;
  std::vector<double> values;
  for (std::int64_t y = 0; y < spec.height; ++y) {
    for (std::size_t x = 0; x < row; ++x) {
      values.push_back(
          element(spec.dtype, {source.row<std::byte>(y), row * size_of(spec.dtype)}, x));
    }
  }
  if (rows_first) {
    values = blend(spec, values, spec.rows, 1, row);
    values = blend(spec, values, spec.columns, spec.rows.size(), channels);
  } else {
    values = blend(spec, values, spec.columns, static_cast<std::size_t>(spec.height), channels);
    values = blend(spec, values, spec.rows, 1, spec.columns.size() * channels);
  }
  with_pixel_type(spec.dtype, [&]<typename T>(T /*type*/) {
    for (double& value : values) {
      value = std::clamp<double>(value, std::numeric_limits<T>::lowest(),
                                 std::numeric_limits<T>::max());
    }
  });
  return values;
}

struct Difference {
  double largest = 0;
  double sum = 0;
  double signed_sum = 0;
  double count = 0;

  void add(double difference) {
    largest = std::isnan(difference) ? HUGE_VAL : std::max(largest, std::abs(difference));
    sum += std::abs(difference);
    signed_sum += difference;
    ++count;
  }
};

void fill_source(const Case& spec, std::span<std::byte> bytes, Random& random) {
  fill_noise(bytes, random);
  if (spec.flat) {
    std::ranges::fill(bytes, *spec.flat);
  }
  for (std::size_t at = 0; spec.dtype == DType::float32 && at < bytes.size(); at += 4) {
    const auto value = static_cast<float>(random.uniform(-1, 1));
    std::memcpy(&bytes[at], &value, 4);
  }
}

class Resample : public SimdTest {
 protected:
  /// Runs the kernel with a random layout, stride and placement. Returns the largest difference so
  /// far.
  double run(const Case& spec) {
    const auto size = static_cast<std::int64_t>(size_of(spec.dtype));
    const auto channels = static_cast<std::size_t>(spec.channels);
    const std::int64_t row = spec.width * spec.channels * size;
    const std::int64_t stride = row + (random.below(2) * random.below(9) * size);
    const Guarded in(static_cast<std::size_t>(((spec.height - 1) * stride) + row),
                     kPlacements.at(random.bits() % 2));
    fill_source(spec, in.bytes(), random);
    const PixelView source{in.bytes().data(), spec.dtype,    spec.height,
                           spec.width,        spec.channels, stride};

    const std::size_t pixels = spec.rows.size() * spec.columns.size();
    const Guarded out(pixels * channels * size_of(spec.target), kPlacements.at(random.bits() % 3));
    std::vector<float> scale;
    std::vector<float> bias;
    for (std::size_t c = 0; c < channels; ++c) {
      scale.push_back(std::array{0.5F, 1.0F, -0.25F, 0.125F, -1.0F}.at(c % 5));
      bias.push_back(std::array{1.0F, 0.0F, -2.0F, 0.5F, 3.0F}.at(c % 5));
    }
    const bool planar = random.below(2) == 0;
    (spec.transposed ? resample_transposed : resample)(
        source, spec.rows, spec.columns,
        {out.bytes().data(), spec.target, std::ssize(spec.transposed ? spec.columns : spec.rows),
         planar, scale, bias, random.below(2) == 0});

    EXPECT_TRUE(out.margins_intact());
    const auto compare = [&](bool rows_first) {
      Difference total = difference;
      for (std::size_t i = 0; double expected : reference(spec, source, rows_first)) {
        if (is_floating(spec.target)) {
          expected = round_to(spec.target, (expected * scale[i % channels]) + bias[i % channels]);
        }
        const std::size_t y = i / channels / spec.columns.size();
        const std::size_t x = i / channels % spec.columns.size();
        const std::size_t at =
            spec.transposed ? (((x * spec.rows.size()) + y) * channels) + (i % channels) : i;
        total.add(element(spec.target, out.bytes(), place_of(at, pixels, channels, planar)) -
                  expected);
        ++i;
      }
      return total;
    };
    // Without negative weights, the order of the axes decides only the rounding, and is free.
    const auto convex = [](const Taps& taps) { return std::ranges::min(taps.table) >= 0; };
    const Difference usual = compare(true);
    const bool free = spec.rounds && convex(spec.rows) && convex(spec.columns);
    difference = free && usual.largest > 0 ? compare(false) : usual;
    return difference.largest;
  }

  /// Resizes of noise, from a sixth of the size to six times it, half of them flipped.
  void run_resizes(DType dtype, DType target, Slice channels, int radius) {
    for (int trial = 0; trial < 60; ++trial) {
      Case spec{dtype, 1 + random.below(24), 1 + random.below(90),
                channels.start + random.below(channels.size())};
      const auto resize = [&](std::int64_t inputs) {
        const double factor = std::pow(6, random.uniform(-1, 1) * random.uniform());
        const Taps taps =
            resizing(inputs, 1 + std::lround(static_cast<double>(inputs) * factor), radius);
        return random.below(2) == 0 ? taps : flipped(taps, inputs);
      };
      spec.rows = resize(spec.height);
      spec.columns = resize(spec.width);
      spec.target = target;
      spec.transposed = trial % 4 == 3;
      run(spec);
    }
    RecordProperty(fmt::format("{}_to_{}_radius_{}", name_of(dtype), name_of(target), radius),
                   fmt::format("largest {:.3g}, mean {:.3g}", difference.largest,
                               difference.sum / difference.count));
  }

  void expect_exact(std::int64_t most_taps, bool negative) {
    for (std::int64_t width = 1; width <= 100; ++width) {
      for (std::int64_t channels = 1; channels <= 4; ++channels) {
        Case spec{DType::uint8, 1 + random.below(20), width, channels};
        spec.rows = exact_taps(spec.height, 1 + random.below(19), most_taps, negative, random);
        spec.columns = exact_taps(width, 1 + random.below(100), most_taps, negative, random);
        spec.rounds = true;
        ASSERT_EQ(run(spec), 0) << width << " pixels of " << channels << " channels";
      }
    }
  }

  Random random{1};
  Difference difference;
};

INSTANTIATE_TEST_SUITE_P(Simd, Resample, SimdTest::targets(), SimdTest::name);

TEST_P(Resample, GathersSinglePixelsExactly) { expect_exact(1, false); }

TEST_P(Resample, BlendsOnePairOfExactWeightsExactly) { expect_exact(2, false); }

TEST_P(Resample, BlendsTwoPairsOfExactWeightsExactly) { expect_exact(4, false); }

TEST_P(Resample, BlendsManyExactWeightsExactly) { expect_exact(11, false); }

TEST_P(Resample, SaturatesAfterEachAxisWithNegativeWeights) { expect_exact(4, true); }

TEST_P(Resample, CopiesFlipsAndTransposesEveryTypeExactly) {
  for (const DType dtype : {DType::uint8, DType::uint16, DType::int16, DType::float32}) {
    for (std::int64_t trial = 0; trial < 200; ++trial) {
      Case spec{dtype, 1 + random.below(50), 1 + random.below(50),
                std::array{1, 2, 3, 4, 13}.at(random.bits() % 5)};
      // Fewer outputs than inputs make a crop.
      spec.rows = identity(static_cast<std::size_t>(1 + random.below(spec.height)));
      spec.columns = identity(static_cast<std::size_t>(1 + random.below(spec.width)));
      spec.rows = trial % 2 == 0 ? spec.rows : flipped(spec.rows, spec.height);
      spec.columns = trial % 4 < 2 ? spec.columns : flipped(spec.columns, spec.width);
      spec.target = dtype;
      spec.transposed = trial % 8 >= 4;
      ASSERT_EQ(run(spec), 0) << name_of(dtype) << ", trial " << trial;
    }
  }
}

TEST_P(Resample, GathersPixelsOfAnySizeFromAnywhere) {
  for (std::int64_t trial = 0; trial < 200; ++trial) {
    Case spec{DType::uint8, 1 + random.below(20), 1 + random.below(20), 1 + (trial % 35)};
    spec.rows = exact_taps(spec.height, 1 + random.below(25), 1, false, random);
    spec.columns = exact_taps(spec.width, 1 + random.below(25), 1, false, random);
    spec.transposed = trial % 2 == 0;
    ASSERT_EQ(run(spec), 0) << "trial " << trial;
  }
}

TEST_P(Resample, ScalesAndCastsBytesForFloatingPointTargets) {
  for (const DType target : {DType::float32, DType::float16, DType::bfloat16}) {
    for (std::int64_t width = 1; width <= 80; ++width) {
      Case spec{DType::uint8, 12, 40, 1 + random.below(4)};
      spec.rows = exact_taps(12, 1 + random.below(19), 1 + random.below(6), false, random);
      spec.columns = exact_taps(40, width, 1 + random.below(6), false, random);
      spec.target = target;
      spec.rounds = true;
      ASSERT_EQ(run(spec), 0) << name_of(target) << ", width " << width;
    }
  }
}

// Those have loops of their own, for each layout and with and without streaming.
TEST_P(Resample, FillsRowsOfWholeVectorsExactly) {
  for (std::int64_t trial = 0; trial < 200; ++trial) {
    Case spec{DType::uint8, 1 + random.below(45), 1 + random.below(80), 3};
    spec.rows = exact_taps(spec.height, 1 + random.below(45), 1 + random.below(4), false, random);
    spec.columns =
        exact_taps(spec.width, 32 * (1 + (trial % 7)), 1 + random.below(4), false, random);
    spec.target = trial % 4 < 2 ? DType::uint8 : DType::float32;
    spec.rounds = true;
    ASSERT_EQ(run(spec), 0) << "trial " << trial;
  }
}

TEST_P(Resample, BlendsSeveralBandsOfRgbExactly) {
  for (std::int64_t trial = 0; trial < 30; ++trial) {
    Case spec{DType::uint8, 1 + random.below(70), 1 + random.below(70), 3};
    spec.rows = exact_taps(spec.height, 1 + random.below(80), 3 + random.below(16), true, random);
    spec.columns = exact_taps(spec.width, 1 + random.below(50), 3 + random.below(16), true, random);
    spec.rounds = true;
    ASSERT_EQ(run(spec), 0) << "trial " << trial;
  }
}

TEST_P(Resample, KeepsAFlatImageFlatAtAnyScale) {
  for (const int level : {1, 127, 255}) {
    for (const int radius : {1, 3}) {
      for (const std::int64_t inputs : {3, 29, 40, 61, 1000, 40000}) {
        const auto flat = static_cast<std::byte>(level);
        const Taps along = resizing(inputs, inputs > 1000 ? 1 : 37, radius);
        const Taps across = resizing(2, 3, radius);
        run({DType::uint8, 2, inputs, 1, across, along, DType::uint8, flat, true});
        run({DType::uint8, inputs, 2, 1, along, across, DType::uint8, flat, true});
        run({DType::uint8, 9, inputs, 3, resizing(9, 5, radius), along, DType::uint8, flat, true});
        ASSERT_EQ(difference.largest, 0) << level << ", " << radius << ", " << inputs;
      }
    }
  }
}

TEST_P(Resample, KeepsBilinearBytesWithinThreeLevelsOnNoise) {
  run_resizes(DType::uint8, DType::uint8, {1, 5}, 1);
  EXPECT_LT(difference.largest, 3);
  EXPECT_LT(difference.sum / difference.count, 0.45);
  EXPECT_LT(std::abs(difference.signed_sum / difference.count), 0.05);
}

TEST_P(Resample, KeepsLanczosBytesWithinTheirTwoRoundings) {
  run_resizes(DType::uint8, DType::uint8, {1, 5}, 3);
  EXPECT_LT(difference.largest, 2);
  EXPECT_LT(difference.sum / difference.count, 0.35);
}

TEST_P(Resample, RoundsOtherIntegersOnceAndClampsThem) {
  for (const int radius : {1, 3}) {
    run_resizes(DType::uint8, DType::uint8, {5, 14}, radius);
    run_resizes(DType::uint16, DType::uint16, {1, 14}, radius);
    run_resizes(DType::int16, DType::int16, {1, 6}, radius);
  }
  EXPECT_LT(difference.largest, 0.53);
}

TEST_P(Resample, RoundsSixteenBitPixelsForAFloatTargetTooAsAGpuGetsThem) {
  run_resizes(DType::uint16, DType::float32, {1, 6}, 3);
  run_resizes(DType::int16, DType::float32, {1, 6}, 1);
  EXPECT_NEAR(difference.largest, 0.5, 0.03);
}

TEST_P(Resample, KeepsFloatsWithinSinglePrecision) {
  run_resizes(DType::float32, DType::float32, {1, 14}, 1);
  run_resizes(DType::float32, DType::float32, {1, 6}, 3);
  EXPECT_LT(difference.largest, 1e-6);
}

}  // namespace
}  // namespace dlcache::test
