#include <gtest/gtest.h>

#include "codec/codec.hpp"
#include "support/simd_test.hpp"
#include "support/textures.hpp"

namespace dlcache::test {
namespace {

using Stored = std::vector<std::byte>;

ChunkLayout packed_layout(const Array& image) {
  return {image.shape.size() == 2 ? Kind::mask : Kind::image, image.dtype, image.shape};
}

Stored pack(const Array& image) {
  Stored stored;
  type_of(Codec::packed).encode(packed_layout(image), bytes_in(image), stored);
  return stored;
}

/// Decodes between guard pages. Returns nothing if the chunk is refused.
std::optional<Stored> unpack(const Array& like, Bytes stored) {
  const Guarded in(stored.size(), stored.size() % 2 == 0 ? Placement::at_end : Placement::at_start);
  const Guarded out(bytes_in(like).size(), Placement::at_end);
  std::ranges::copy(stored, in.bytes().begin());
  const bool sound = type_of(Codec::packed).decode(packed_layout(like), in.bytes(), out.bytes());
  EXPECT_TRUE(out.margins_intact());
  return sound ? std::optional(Stored(out.bytes().begin(), out.bytes().end())) : std::nullopt;
}

bool unpacks_to(const Array& image, Bytes stored) {
  const auto pixels = unpack(image, stored);
  return pixels && std::ranges::equal(*pixels, bytes_in(image));
}

Slice random_slice(std::int64_t length, Random& random) {
  const std::int64_t start = random.below(length);
  return {start, start + 1 + random.below(length - start)};
}

using Packed = SimdTest;
INSTANTIATE_TEST_SUITE_P(Targets, Packed, SimdTest::targets(), SimdTest::name);

TEST_P(Packed, WritesTheExampleOfTheSpecification) {
  const Array row =
      array_of(std::vector<std::uint8_t>{100, 101, 103, 103, 102, 102, 102, 103}, {1, 8, 1});
  const std::array<std::uint8_t, 7> expected = {0x05, 0x00, 0x64, 0x05, 0x00, 0x6d, 0x16};
  EXPECT_TRUE(std::ranges::equal(pack(row), std::as_bytes(std::span(expected))));
}

TEST_P(Packed, RestoresEveryDepthChannelCountAndSize) {
  Random random{1};
  for (const DType dtype : {DType::uint8, DType::uint16, DType::int16}) {
    for (const std::int64_t channels : {0, 1, 2, 3, 4, 5, 19}) {
      for (Shape shape : {Shape{1, 1}, {1, 77}, {77, 1}, {16, 32}, {17, 33}, {15, 31}, {50, 139}}) {
        if (channels > 0) {
          shape.push_back(channels);
        }
        const Array image = texture(dtype, shape, random);
        const Stored stored = pack(image);
        EXPECT_TRUE(unpacks_to(image, stored)) << name_of(dtype) << describe_shape(shape);
        EXPECT_LE(stored.size(),
                  shape[0] == 50 ? bytes_in(image).size() * 3 / 4 : bytes_in(image).size());
      }
    }
  }
}

TEST_P(Packed, WritesTheSameBytesWithEveryInstructionSet) {
  Random random{2};
  for (const DType dtype : {DType::uint8, DType::uint16}) {
    const Array image = texture(dtype, {40, 100, 3}, random);
    choose_target(GetParam());
    const Stored own = pack(image);
    hwy::SetSupportedTargetsForTest(0);
    EXPECT_EQ(own, pack(image));
  }
}

TEST_P(Packed, StoresNoiseAsItIs) {
  Random random{3};
  const Array image = noise(DType::uint8, {40, 100, 3}, random);
  EXPECT_TRUE(std::ranges::equal(pack(image), bytes_in(image)));
  EXPECT_TRUE(unpacks_to(image, bytes_in(image)));
}

TEST_P(Packed, TakesThreeBytesForAFlatBlock) {
  const Array mask = array_of(std::vector<std::uint8_t>(std::size_t{32} * 70, 9), {32, 70});
  EXPECT_EQ(pack(mask).size(), 6 * 3);
  EXPECT_TRUE(unpacks_to(mask, pack(mask)));
}

TEST_P(Packed, DecodesARegionAndTouchesNoMoreThanItsMargins) {
  Random random{4};
  for (int trial = 0; trial < 300; ++trial) {
    const DType dtype = trial % 2 == 0 ? DType::uint8 : DType::uint16;
    const Shape shape = {1 + random.below(50), 1 + random.below(140), 1 + random.below(5)};
    const Array image =
        trial % 7 == 0 ? noise(dtype, shape, random) : texture(dtype, shape, random);
    const auto element = static_cast<std::int64_t>(size_of(dtype));
    DecodeRegion region = {random_slice(shape[0], random), random_slice(shape[1], random),
                           trial % 5 == 0 ? random_slice(shape[2], random) : Slice{0, shape[2]}};
    region.has_margins = trial % 3 == 0;
    region.pixel_stride = region.channels.size() * element;
    const std::int64_t padding = (kDecodeMargin + 1) * region.pixel_stride;
    region.row_stride = (region.columns.size() * region.pixel_stride) + (2 * padding);
    Stored out(static_cast<std::size_t>(region.rows.size() * region.row_stride),
               Guarded::kUntouched);
    region.out = out.data() + padding;
    ASSERT_TRUE(type_of(Codec::packed).decode_region(packed_layout(image), pack(image), region));

    const std::int64_t right = region.has_margins ? kDecodeMargin : 0;
    const std::int64_t left = std::min(right, region.columns.start);
    for (std::int64_t at = 0; at < std::ssize(out); ++at) {
      const std::int64_t y = region.rows.start + (at / region.row_stride);
      const std::int64_t x = (at % region.row_stride / region.pixel_stride) - kDecodeMargin - 1;
      const std::int64_t source =
          (((y * shape[1]) + region.columns.start + x) * shape[2] * element) +
          (region.channels.start * element) + (at % region.pixel_stride);
      const std::byte got = out[static_cast<std::size_t>(at)];
      if (x >= 0 && x < region.columns.size()) {
        ASSERT_EQ(got, bytes_in(image)[static_cast<std::size_t>(source)]) << trial;
      } else if (x < -left || x >= region.columns.size() + right) {
        ASSERT_EQ(got, Guarded::kUntouched) << trial;
      }
    }
  }
}

TEST_P(Packed, DecodesOnlyTheCellsOfARegion) {
  Random random{5};
  const Array image = texture(DType::uint8, {32, 128, 1}, random);
  Stored stored = pack(image);
  std::array<std::uint16_t, 8> sizes = {};
  std::memcpy(sizes.data(), stored.data(), sizeof(sizes));
  auto block = stored.begin() + sizeof(sizes);
  for (std::size_t i = 0; i < sizes.size(); block += sizes[i++]) {
    std::fill_n(block, i == 6 ? 0 : sizes[i], std::byte{0xff});
  }
  EXPECT_FALSE(unpack(image, stored));
  std::byte pixel = {};
  ASSERT_TRUE(
      type_of(Codec::packed)
          .decode_region(packed_layout(image), stored, {{20, 21}, {70, 71}, {0, 1}, &pixel, 1, 1}));
  EXPECT_EQ(pixel, bytes_in(image)[(20 * 128) + 70]);
}

TEST_P(Packed, StaysWithinAChunkThatIsCutShortOrChanged) {
  Random random{6};
  for (const DType dtype : {DType::uint8, DType::uint16}) {
    const Array image = texture(dtype, {18, 40, dtype == DType::uint8 ? 3 : 1}, random);
    Stored stored = pack(image);
    ASSERT_LT(stored.size(), bytes_in(image).size());
    for (std::size_t at = 0; at < stored.size(); at += 1 + (at / 200)) {
      ASSERT_FALSE(unpack(image, Bytes(stored).first(at))) << at;
      stored[at] = ~stored[at];
      // A changed group gives other pixels, which the shard's checksums find. A changed size is
      // refused.
      const bool decodes = unpack(image, stored).has_value();
      ASSERT_FALSE(decodes && at < 8) << at;
      stored[at] = ~stored[at];
    }
  }
}

TEST_P(Packed, RefusesCodesThatNeedMoreBytesThanTheBlockHas) {
  const Array mask = make_array(DType::uint8, {16, 32});
  Stored stored(2 + 1 + 32 + 1, std::byte{0xff});
  stored[0] = std::byte{34};
  stored[1] = std::byte{0};
  EXPECT_FALSE(unpack(mask, stored));
}

}  // namespace
}  // namespace dlcache::test
