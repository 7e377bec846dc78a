#include "kernels/clahe.hpp"

#include "kernels/lightness.hpp"
#include "plain_image.hpp"

namespace dlcache::test {
namespace {

std::array<double, 256> clipped_equalisation(const std::vector<double>& tile, double clip_limit) {
  const auto area = static_cast<double>(tile.size());
  const double most = clip_limit > 0 ? std::max(std::floor(clip_limit * area / 256), 1.0) : area;
  std::array<double, 256> table = {};
  int clipped = 0;
  for (const double level : tile) {
    double& count = table.at(static_cast<std::size_t>(level));
    clipped += count < most ? 0 : 1;
    count = std::min(count + 1, most);
  }
  const int share = clipped / 256;
  const int rest = clipped % 256;
  double sum = 0;
  for (int level = 0; double& entry : table) {
    const bool extra = rest > 0 && level % (256 / rest) == 0 && level / (256 / rest) < rest;
    sum += entry + share + (extra ? 1 : 0);
    entry = std::rint(static_cast<float>(sum) * (255 / static_cast<float>(area)));
    ++level;
  }
  return table;
}

std::vector<double> plain_clahe(const PlainImage& image, double clip_limit, int down, int across) {
  const Form& form = image.form;
  const int extra = form.height % down == 0 && form.width % across == 0 ? 0 : 1;
  const Form tile{DType::uint8, (form.height / down) + extra, (form.width / across) + extra, 1};
  // The tables are an image with a pixel for each tile, and a channel for each level.
  PlainImage tables{{DType::uint8, down, across, 256}, {}};
  for (int i = 0; i < down * across; ++i) {
    const auto levels = tabulate(tile, [&](std::int64_t x, std::int64_t y, std::int64_t c) {
      return image.mirrored(x + (i % across * tile.width), y + (i / across * tile.height), c);
    });
    const auto table = clipped_equalisation(levels, clip_limit);
    tables.values.insert(tables.values.end(), table.begin(), table.end());
  }
  return tabulate(form, [&](std::int64_t x, std::int64_t y, std::int64_t c) {
    return tables.bilinear(static_cast<double>(x) / static_cast<double>(tile.width),
                           static_cast<double>(y) / static_cast<double>(tile.height),
                           static_cast<std::int64_t>(image.mirrored(x, y, c)));
  });
}

using ColourTriple = std::array<double, 3>;

/// Returns the cube roots of X, Y and Z that CIELAB is made from.
ColourTriple lab_roots(const double* rgb) {
  // NOLINTNEXTLINE(modernize-use-std-numbers): the likeness to a constant is chance.
  constexpr std::array<ColourTriple, 3> kToXyz = {{{0.433953, 0.376219, 0.189828},
                                                   {0.212671, 0.715160, 0.072169},
                                                   {0.017758, 0.109476, 0.872766}}};
  ColourTriple roots = {};
  for (std::size_t i = 0; i < 9; ++i) {
    const double x = rgb[i % 3] / 255;
    roots[i / 3] +=
        kToXyz[i / 3][i % 3] * (x <= 0.04045 ? x / 12.92 : std::pow((x + 0.055) / 1.055, 2.4));
  }
  for (double& root : roots) {
    root = root > 0.008856 ? std::cbrt(root) : (7.787 * root) + (16.0 / 116);
  }
  return roots;
}

double with_lightness(const ColourTriple& roots, double level, std::size_t channel) {
  constexpr std::array<ColourTriple, 3> kToRgb = {{{3.079933, -1.537151, -0.542782},
                                                   {-0.921235, 1.875991, 0.045244},
                                                   {0.052891, -0.204043, 1.151152}}};
  double x = 0;
  for (std::size_t i = 0; i < 3; ++i) {
    const double root = roots[i] - roots[1] + (((level / 2.55) + 16) / 116);
    x +=
        kToRgb[channel][i] * (root > 6.0 / 29 ? root * root * root : (root - (16.0 / 116)) / 7.787);
  }
  return 255 * std::min(x <= 0.0031308 ? 12.92 * std::max(x, 0.0)
                                       : (1.055 * std::pow(x, 1 / 2.4)) - 0.055,
                        1.0);
}

class Clahe : public SimdTest {
 protected:
  Random random{10};
};

INSTANTIATE_TEST_SUITE_P(Simd, Clahe, SimdTest::targets(), SimdTest::name);

TEST_P(Clahe, EqualisesOneChannelWithAnyTilesAndLimit) {
  for (const auto& [height, width] : {std::pair{1, 1}, {3, 5}, {48, 96}, {48, 71}, {61, 33}}) {
    for (const auto& [down, across] : {std::pair{1, 1}, {2, 3}, {8, 8}}) {
      const Form form{DType::uint8, height, width, 1};
      const GuardedImage image(form, random);
      const float limit = std::array{0.0F, 1.0F, 2.5F, 40.0F}.at(random.bits() % 4);
      const auto expected = plain_clahe({form, image.values()}, limit, down, across);
      clahe(image.canvas(), limit, down, across);
      ASSERT_LE(image.error(expected), 0.52) << form << " in " << down << "×" << across;
    }
  }
}

TEST_P(Clahe, EqualisesTheLightnessOfRgbAndKeepsItsColour) {
  for (const std::int64_t width : {1, 31, 600}) {
    const Form form{DType::uint8, 8, width, 3};
    const GuardedImage image(form, random);
    const std::vector<double> before = image.values();
    PlainImage lightness{{DType::uint8, 8, width, 1}, {}};
    for (std::int64_t y = 0; y < form.height; ++y) {
      std::vector<std::uint8_t> row(static_cast<std::size_t>(width));
      read_lightness(image.view().row<std::uint8_t>(y), row);
      lightness.values.insert(lightness.values.end(), row.begin(), row.end());
    }
    const auto levels = plain_clahe(lightness, 2, 2, 3);
    clahe(image.canvas(), 2, 2, 3);
    double total = 0;
    for (std::size_t i = 0; const double value : image.values()) {
      const ColourTriple roots = lab_roots(&before[i / 3 * 3]);
      ASSERT_NEAR(lightness.values[i / 3], 2.55 * ((116 * roots[1]) - 16), 1.5);
      total += std::abs(value - with_lightness(roots, std::rint(levels[i / 3]), i % 3));
      ++i;
    }
    EXPECT_LT(total / static_cast<double>(before.size()), 0.8) << form;
    EXPECT_LT(image.error(image.values()), 1) << form;
  }
}

TEST_P(Clahe, RelightsColoursUpToTheCornersOfTheGamut) {
  constexpr std::array kLevels = {0.0, 9.0, 12.0, 60.0, 128.0, 200.0, 254.0, 255.0};
  for (std::size_t i = 0; i < 512; ++i) {
    const ColourTriple rgb = {kLevels.at(i % 8), kLevels.at(i / 8 % 8), kLevels.at(i / 64)};
    std::array<std::uint8_t, 3> pixel = {};
    std::ranges::transform(rgb, pixel.begin(),
                           [](double v) { return static_cast<std::uint8_t>(v); });
    std::uint8_t level = 0;
    read_lightness(pixel.data(), {&level, 1});
    level =
        static_cast<std::uint8_t>(std::clamp<std::int64_t>(level - 60 + random.below(121), 0, 255));
    write_lightness({&level, 1}, pixel.data());
    for (std::size_t c = 0; c < 3; ++c) {
      // Squares stand in for linear light. In levels, the error is far larger for a channel near 0
      // in a bright colour, as it is for OpenCV.
      const double expected = with_lightness(lab_roots(rgb.data()), level, c);
      ASSERT_NEAR(pixel[c] * pixel[c], expected * expected, 0.03 * 255 * 255) << i;
    }
  }
}

TEST_P(Clahe, KeepsGreyPixelsGrey) {
  for (int level = 0; level < 256; ++level) {
    const auto grey = static_cast<std::uint8_t>(level);
    const auto lightness = static_cast<std::uint8_t>(level * 37);
    std::array pixel = {grey, grey, grey};
    write_lightness({&lightness, 1}, pixel.data());
    ASSERT_TRUE(pixel[0] == pixel[1] && pixel[1] == pixel[2]) << level;
    ASSERT_NEAR(pixel[0], with_lightness({}, lightness, 0), 0.8) << level;
  }
}

TEST_P(Clahe, GivesTheSameBytesOnEveryInstructionSet) {
  const auto equalised = [] {
    Random same{11};
    const GuardedImage image({DType::uint8, 30, 75, 3}, same);
    clahe(image.canvas(), 3, 4, 4);
    return image.values();
  };
  const std::vector<double> own = equalised();
  hwy::SetSupportedTargetsForTest(0);
  EXPECT_EQ(own, equalised());
}

}  // namespace
}  // namespace dlcache::test
