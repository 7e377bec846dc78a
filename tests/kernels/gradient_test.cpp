#include "kernels/gradient.hpp"

#include <cstring>
#include <vector>

#include "support/simd_test.hpp"
#include "support/values.hpp"

namespace dlcache::test {
namespace {

std::vector<std::byte> reference(std::span<const std::byte> pixels, TileShape shape) {
  const auto load = [&](std::size_t pixel, std::size_t channel) {
    unsigned value = 0;
    std::memcpy(&value, &pixels[((pixel * shape.channels) + channel) * shape.element_bytes],
                shape.element_bytes);
    return value;
  };
  // Rows and columns count from 1, and those at 0 are zero.
  const auto at = [&](std::size_t y, std::size_t x, std::size_t channel) {
    if (y == 0 || x == 0) {
      return 0U;
    }
    const std::size_t pixel = ((y - 1) * shape.width) + x - 1;
    const bool red_or_blue = shape.channels >= 3 && (channel == 0 || channel == 2);
    return load(pixel, channel) - (red_or_blue ? load(pixel, 1) : 0);
  };
  std::vector<std::byte> planes;
  for (std::size_t plane = 0; plane < shape.channels * shape.element_bytes; ++plane) {
    const std::size_t c = plane / shape.element_bytes;
    for (std::size_t y = 1; y <= shape.height; ++y) {
      for (std::size_t x = 1; x <= shape.width; ++x) {
        const unsigned residual =
            at(y, x, c) - at(y, x - 1, c) - at(y - 1, x, c) + at(y - 1, x - 1, c);
        planes.push_back(static_cast<std::byte>(residual >> (plane % shape.element_bytes * 8)));
      }
    }
  }
  return planes;
}

void expect_round_trip(TileShape shape, Placement placement, Random& random) {
  const std::size_t size = shape.height * shape.width * shape.channels * shape.element_bytes;
  const Guarded pixels(size, placement);
  const Guarded planes(size, placement);
  const Guarded restored(size, placement);
  fill_noise(pixels.bytes(), random);
  gradient_filter(pixels.bytes(), shape, planes.bytes());
  EXPECT_TRUE(std::ranges::equal(planes.bytes(), reference(pixels.bytes(), shape)));
  gradient_unfilter(planes.bytes(), shape, restored.bytes());
  EXPECT_TRUE(std::ranges::equal(restored.bytes(), pixels.bytes()));
  EXPECT_TRUE(planes.margins_intact() && restored.margins_intact());
}

using Gradient = SimdTest;

INSTANTIATE_TEST_SUITE_P(Simd, Gradient, SimdTest::targets(), SimdTest::name);

TEST_P(Gradient, MatchesItsDefinitionAndIsUndoneExactly) {
  Random random{3};
  for (const std::size_t element_bytes : {1U, 2U}) {
    for (const std::size_t channels : {1U, 2U, 3U, 4U, 5U, 8U, 13U, 17U}) {
      for (std::size_t width = 1; width <= 100; ++width) {
        expect_round_trip({1 + (random.bits() % 6), width, channels, element_bytes},
                          kPlacements.at(random.bits() % 3), random);
        ASSERT_FALSE(HasFailure()) << width << " × " << channels << " × " << element_bytes;
      }
    }
  }
}

}  // namespace
}  // namespace dlcache::test
