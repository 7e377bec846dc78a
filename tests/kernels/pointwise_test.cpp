// The kernels that look at one pixel at a time: levels, colour and noise.
#include <numbers>

#include "kernels/colour.hpp"
#include "kernels/levels.hpp"
#include "kernels/noise.hpp"
#include "support/guarded_image.hpp"

namespace dlcache::test {
namespace {

using Values = std::vector<double>;

class Pointwise : public SimdTest {
 protected:
  float uniform(double low, double high) { return static_cast<float>(random.uniform(low, high)); }

  Random random{5};
};

using Levels = Pointwise;
using Colour = Pointwise;
using Noise = Pointwise;

INSTANTIATE_TEST_SUITE_P(Simd, Levels, SimdTest::targets(), SimdTest::name);
INSTANTIATE_TEST_SUITE_P(Simd, Colour, SimdTest::targets(), SimdTest::name);
INSTANTIATE_TEST_SUITE_P(Simd, Noise, SimdTest::targets(), SimdTest::name);

TEST_P(Levels, FillsEachChannelWithItsValue) {
  for (const Form& form : assorted_forms()) {
    const GuardedImage image(form, random);
    std::vector<float> value = {form.dtype == DType::int16 ? -300.0F : 0, 255, 114, 7, 9};
    value.resize(static_cast<std::size_t>(form.channels));
    Values expected = image.values();
    fill_pixels(image.canvas().crop({0, form.height}, {1, 1}), value);
    ASSERT_EQ(image.error(expected), 0) << form;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      expected[i] = value[i % value.size()];
    }
    fill_pixels(image.canvas(), value);
    ASSERT_EQ(image.error(expected), 0) << form;
  }
}

TEST_P(Levels, ScalesRoundsAndClips) {
  for (const Form& form : assorted_forms()) {
    const GuardedImage image(form, random);
    const float gain = uniform(-0.5, 2);
    const float offset = uniform(-100, 100);
    Values expected = image.values();
    for (double& value : expected) {
      value = (value * gain) + offset;
    }
    scale_levels(image.canvas(), gain, offset);
    ASSERT_LE(image.error(expected), image.rounding()) << form;
  }
}

TEST_P(Levels, MixesTwoImagesInAnyProportion) {
  for (const Form& form : assorted_forms()) {
    const GuardedImage image(form, random);
    const GuardedImage other(form, random);
    const float share =
        std::array{0.0F, 1.0F, 1.5F, uniform(-1, 0), uniform(0, 1)}.at(random.bits() % 5);
    Values expected = image.values();
    for (std::size_t i = 0; const double value : other.values()) {
      expected[i] = std::lerp(expected[i], value, double{share});
      ++i;
    }
    mix_pixels(image.canvas(), other.view(), share);
    ASSERT_LE(image.error(expected), image.rounding()) << form << ", share " << share;
  }
}

TEST_P(Levels, CountsAndLooksUpEachChannelOnItsOwn) {
  for (const std::size_t channels : {1U, 2U, 3U, 4U, 5U}) {
    for (const std::int64_t width : {1, 5, 31, 32, 33, 700}) {
      const GuardedImage image({DType::uint8, 3, width, static_cast<std::int64_t>(channels)},
                               random);
      std::vector<LevelTable> tables(channels);
      fill_noise(std::as_writable_bytes(std::span(tables)), random);
      if (width % 2 == 1 && width > 5) {
        std::ranges::fill(tables, LevelTable(tables[0]));
      }
      std::vector<LevelCounts> counted(channels);
      Values expected = image.values();
      for (std::size_t i = 0; i < expected.size(); ++i) {
        const auto level = static_cast<std::size_t>(expected[i]);
        ++counted[i % channels][level];
        expected[i] = tables[i % channels][level];
      }
      std::vector<LevelCounts> counts(channels, LevelCounts{9, 9, 9});
      count_levels(image.view(), counts);
      ASSERT_TRUE(counts == counted) << width << " pixels of " << channels;
      look_up_levels(image.canvas(), tables);
      ASSERT_EQ(image.error(expected), 0) << width << " pixels of " << channels;
    }
  }
}

void adjust_plainly(std::span<double> rgb, double turn, double saturation, double value) {
  const double largest = std::ranges::max(rgb);
  const double chroma = largest - std::ranges::min(rgb);
  const auto top = static_cast<std::size_t>(std::ranges::max_element(rgb) - rgb.begin());
  const double lean = chroma > 0 ? (rgb[(top + 1) % 3] - rgb[(top + 2) % 3]) / chroma : 0;
  const double hue = static_cast<double>(2 * top) + lean + (6 * turn);
  const double s = chroma > 0 ? std::min(1.0, chroma / largest * saturation) : 0;
  const double v = std::min(255.0, largest * value);
  for (std::size_t c = 0; c < 3; ++c) {
    const double distance = std::abs(std::remainder(hue - static_cast<double>(2 * c), 6));
    rgb[c] = v * (1 - (s * std::clamp(distance - 1, 0.0, 1.0)));
  }
}

/// Noise, but for a first row of black, white, grays and colours that are nearly gray.
void add_grays(const Canvas& canvas, Random& random) {
  for (std::int64_t i = 0; i < 3 * canvas.width; ++i) {
    const std::int64_t level = (i / 3 % 18 * 15) + (random.below(3) * (i / 54 % 3));
    canvas.row<std::uint8_t>(0)[i] = static_cast<std::uint8_t>(std::min<std::int64_t>(level, 255));
  }
}

double gray_of(const double* rgb) { return (0.299 * rgb[0]) + (0.587 * rgb[1]) + (0.114 * rgb[2]); }

TEST_P(Colour, AdjustsHueSaturationAndValueToAboutOneLevel) {
  for (int i = -30; i <= 30; ++i) {
    const GuardedImage image({DType::uint8, 4, 1 + random.below(200), 3}, random);
    add_grays(image.canvas(), random);
    const float turn = (static_cast<float>(i) / 24) + (i % 4 == 0 ? uniform(-0.02, 0.02) : 0);
    const auto gain = [&] {
      return std::array{0.0F, 1.0F, 300.0F, uniform(0, 2), uniform(0, 2), uniform(0, 2)}.at(
          random.bits() % 6);
    };
    const float saturation = gain();
    const float value = gain();
    Values expected = image.values();
    for (std::size_t at = 0; at < expected.size(); at += 3) {
      adjust_plainly({&expected[at], 3}, turn, saturation, value);
    }
    adjust_hsv(image.canvas(), {turn, saturation, value});
    ASSERT_LE(image.error(expected), 1.05) << turn << ", " << saturation << ", " << value;
  }
}

TEST_P(Colour, TurnsTheHueAloneWithinTheRounding) {
  for (int i = -24; i <= 24; ++i) {
    const GuardedImage image({DType::uint8, 3, 1 + random.below(100), 3}, random);
    add_grays(image.canvas(), random);
    const float turn = (static_cast<float>(i) / 24) + (i % 3 == 0 ? 0 : uniform(-0.02, 0.02));
    Values expected = image.values();
    for (std::size_t at = 0; at < expected.size(); at += 3) {
      adjust_plainly({&expected[at], 3}, turn, 1, 1);
    }
    adjust_hsv(image.canvas(), {.hue = turn});
    ASSERT_LE(image.error(expected), image.rounding()) << turn;
  }
}

/// Returns RGB noise with long flat runs, some of which have one stray byte.
std::vector<std::uint8_t> noise_with_runs(std::size_t pixels, Random& random) {
  std::vector<std::uint8_t> bytes(3 * pixels);
  fill_noise(std::as_writable_bytes(std::span(bytes)), random);
  for (std::size_t at = 3; at < bytes.size(); at += 3 * (random.bits() % 100)) {
    const std::size_t stop = std::min(at + (3 * (random.bits() % 900)), bytes.size());
    for (; at < stop; ++at) {
      bytes[at] = bytes[at - 3];
    }
    bytes[at - 1 - (random.bits() % std::min<std::size_t>(at, 600))] ^= 0x55U;
  }
  return bytes;
}

Canvas rgb_canvas(std::vector<std::uint8_t>& bytes, std::int64_t width) {
  return {reinterpret_cast<std::byte*>(bytes.data()),
          DType::uint8,
          std::ssize(bytes) / 3 / width,
          width,
          3,
          3 * width};
}

TEST_P(Colour, AdjustsFlatRunsAsItDoesSinglePixels) {
  std::vector<std::uint8_t> bytes = noise_with_runs(5001, random);
  std::vector<std::uint8_t> expected = bytes;
  const HsvChange change = {0.03F, 1.4F, 0.8F};
  for (std::int64_t y = 0; y < 5001; ++y) {
    adjust_hsv(rgb_canvas(expected, 1).crop({y, y + 1}, {0, 1}), change);
  }
  adjust_hsv(rgb_canvas(bytes, 5001), change);
  EXPECT_EQ(bytes, expected);
}

TEST_P(Colour, StreamsIntoAlignedPlanesWhatItWouldGiveInPlace) {
  constexpr std::size_t kArea = std::size_t{40} * 120;
  std::vector<std::uint8_t> bytes = noise_with_runs(kArea, random);
  const HsvChange change = {0.02F, 0.6F, 1.3F, true};
  const Guarded planes(3 * kArea, Placement::at_end);
  PixelTarget target = {.data = planes.bytes().data(), .height = 40, .streaming = true};
  EXPECT_FALSE(stream_adjusted_hsv(rgb_canvas(bytes, 120), change, target));
  target.planar = true;
  EXPECT_FALSE(stream_adjusted_hsv(rgb_canvas(bytes, 120).crop({0, 39}, {0, 120}), change, target));
  ASSERT_TRUE(stream_adjusted_hsv(rgb_canvas(bytes, 120), change, target));
  adjust_hsv(rgb_canvas(bytes, 120), change);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    ASSERT_EQ(planes.bytes()[(i % 3 * kArea) + (i / 3)], std::byte{bytes[i]}) << i;
  }
  EXPECT_TRUE(planes.margins_intact());
}

TEST_P(Colour, ChangesNothingWithoutATurnOrAGain) {
  const GuardedImage image({DType::uint8, 40, 200, 3}, random);
  add_grays(image.canvas(), random);
  const Values before = image.values();
  adjust_hsv(image.canvas(), {.hue = 0});
  adjust_hsv(image.canvas(), {.hue = -1});
  scale_chroma(image.canvas(), 1);
  EXPECT_EQ(image.error(before), 0);
}

TEST_P(Colour, ScalesEachChannelsDistanceFromGray) {
  for (const float factor : {0.0F, 0.4F, 1.7F, 50.0F}) {
    for (const std::int64_t width : {1, 15, 32, 75}) {
      const GuardedImage image({DType::uint8, 3, width, 3}, random);
      const Values before = image.values();
      Values expected = before;
      for (std::size_t i = 0; i < expected.size(); ++i) {
        expected[i] = std::lerp(gray_of(&before[i / 3 * 3]), before[i], double{factor});
      }
      scale_chroma(image.canvas(), factor);
      ASSERT_LE(image.error(expected), image.rounding()) << factor << ", " << width << " pixels";
    }
  }
}

TEST_P(Colour, FindsTheMeanGrayOfEveryTypeOfPixel) {
  for (const Form& form : assorted_forms()) {
    const GuardedImage image(form, random);
    const Values values = image.values();
    double sum = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      sum += form.channels == 3 ? gray_of(&values[i / 3 * 3]) : values[i];
    }
    ASSERT_NEAR(mean_gray(image.view()), sum / static_cast<double>(values.size()), 1e-6) << form;
  }
}

TEST_P(Colour, FindsTheMeanGrayOfALargeWhiteImage) {
  std::vector<std::uint8_t> bytes(std::size_t{3} * 201 * 199, 255);
  EXPECT_NEAR(mean_gray(rgb_canvas(bytes, 201).view()), 255, 1e-9);
}

/// Noise of mean 0 and sigma 1.
std::vector<float> normals(std::int64_t height, std::int64_t width, std::int64_t channels,
                           std::uint64_t seed) {
  std::vector<float> values(static_cast<std::size_t>(height * width * channels));
  add_noise({std::as_writable_bytes(std::span(values)).data(), DType::float32, height, width,
             channels, 4 * width * channels},
            0, 1, seed);
  return values;
}

TEST_P(Noise, ScalesTheSameDrawsForEveryTypeOfPixel) {
  for (const Form& form : assorted_forms()) {
    const GuardedImage image(form, random);
    const float mean = uniform(-20, 20);
    const float sigma = std::array{0.0F, 0.7F, 12.75F, 127.0F, 400.0F}.at(random.bits() % 5);
    Values expected = image.values();
    for (std::size_t i = 0;
         const float normal : normals(form.height, form.width, form.channels, 8)) {
      expected[i++] += mean + (sigma * normal);
    }
    add_noise(image.canvas(), mean, sigma, 8);
    ASSERT_LE(image.error(expected), image.rounding() + (form.dtype == DType::uint8 ? 0.04 : 0))
        << form << ", sigma " << sigma;
  }
}

TEST_P(Noise, DependsOnlyOnTheSeedAndThePlace) {
  const std::vector<float> narrow = normals(3, 701, 3, 1);
  hwy::SetSupportedTargetsForTest(0);
  const std::vector<float> wide = normals(4, 900, 3, 1);
  for (std::size_t i = 0; i < narrow.size(); ++i) {
    ASSERT_EQ(narrow[i], wide[(i / 2103 * 2700) + (i % 2103)]) << i;
  }
}

TEST(NoiseDraws, FollowTheNormalDistributionIntoItsTails) {
  const std::vector<float> values = normals(1200, 1200, 3, 2);
  // Bins a quarter of a sigma wide. The outermost hold everything beyond four sigma.
  std::array<double, 34> counts = {};
  for (const float value : values) {
    ++counts[static_cast<std::size_t>(std::clamp((4 * value) + 17 + 0x1p-11F, 0.0F, 33.0F))];
  }
  const auto share_below = [](double bin) {
    return bin == 0 || bin == 34 ? bin / 34 : std::erfc((17 - bin) / 4 / std::numbers::sqrt2) / 2;
  };
  for (double bin = 0; const double count : counts) {
    const double expected =
        static_cast<double>(values.size()) * (share_below(bin + 1) - share_below(bin));
    EXPECT_NEAR(count, expected, 4 * std::sqrt(expected)) << "from " << (bin - 17) / 4 << " sigma";
    ++bin;
  }
}

TEST(NoiseDraws, AreIndependentOfNeighboursChannelsRowsAndOtherSeeds) {
  constexpr std::size_t kRow = std::size_t{3} * 400;
  constexpr std::size_t kCount = 390 * kRow;
  const std::vector<float> values = normals(400, 400, 3, 6);
  // Values can be uncorrelated and still share their size, so their squares are compared too.
  const auto expect_independent = [&](const float* other, std::size_t label) {
    double plain = 0;
    double squares = 0;
    for (std::size_t i = 0; i < kCount; ++i) {
      plain += values[i] * other[i];
      squares += ((values[i] * values[i]) - 1) * ((other[i] * other[i]) - 1) / 2;
    }
    EXPECT_LT(std::abs(plain), 4 * std::sqrt(kCount)) << label;
    EXPECT_LT(std::abs(squares), 4 * std::sqrt(kCount)) << label;
  };
  for (const std::size_t lag : std::initializer_list<std::size_t>{
           1, 2, 3, 4, 6, 8, 16, 32, 256, 1024, kRow - 3, kRow, kRow + 3, 2 * kRow, 8 * kRow}) {
    expect_independent(&values[lag], lag);
  }
  for (const std::uint64_t seed :
       {std::uint64_t{5}, std::uint64_t{7}, (std::uint64_t{1} << 32U) + 6}) {
    expect_independent(normals(400, 400, 3, seed).data(), seed);
  }
}

TEST(NoiseDraws, RepeatNoRunWithinAnImage) {
  const std::vector<float> values = normals(200, 400, 3, 9);
  std::vector<std::uint64_t> runs;
  for (std::uint64_t run = 0; const float value : values) {
    run = (run << 16U) | static_cast<std::uint16_t>(static_cast<int>(value * 4096));
    runs.push_back(run);
  }
  std::ranges::sort(runs);
  EXPECT_EQ(std::ranges::adjacent_find(runs), runs.end());
}

}  // namespace
}  // namespace dlcache::test
