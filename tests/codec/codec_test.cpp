#include "codec/codec.hpp"

#include <gtest/gtest.h>

#include "support/values.hpp"

namespace dlcache::test {
namespace {

using Buffer = std::vector<std::byte>;

Buffer encode(Codec codec, Kind kind, const Array& array) {
  Buffer stored;
  type_of(codec).encode({kind, array.dtype, array.shape}, bytes_in(array), stored);
  return stored;
}

bool survives(Codec codec, Kind kind, const Array& array) {
  const Array decoded = make_array(array.dtype, array.shape);
  return type_of(codec).decode({kind, array.dtype, array.shape}, encode(codec, kind, array),
                               bytes_in(decoded)) &&
         same(decoded, array);
}

/// A slope with a little noise, the same in all three channels.
Array smooth_image() {
  Random random{4};
  std::vector<std::uint8_t> pixels;
  for (int i = 0; i < 64 * 64; ++i) {
    pixels.insert(pixels.end(), 3,
                  static_cast<std::uint8_t>((i % 64 * 3) + (i / 64) + random.below(2)));
  }
  return array_of(pixels, {64, 64, 3});
}

TEST(Codecs, RestoreImagesOfEveryType) {
  Random random{5};
  for (const Codec codec : {Codec::raw, Codec::zstd}) {
    for (const DType dtype : {DType::uint8, DType::uint16, DType::int16, DType::float32}) {
      for (const Shape& shape : {Shape{1, 1, 1}, {1, 77, 3}, {77, 1, 3}, {40, 33, 1}, {9, 8, 13}}) {
        EXPECT_TRUE(survives(codec, Kind::image, noise(dtype, shape, random)))
            << name_of(codec) << " " << name_of(dtype) << " " << describe_shape(shape);
      }
    }
  }
}

TEST(Codecs, RestoreArraysOfEveryTypeAndLength) {
  Random random{6};
  for (const Codec codec : {Codec::raw, Codec::zstd}) {
    for (const char* name : Names<DType>::kAll) {
      for (const std::int64_t length : {0, 1, 2, 3, 8, 16, 17, 20000}) {
        EXPECT_TRUE(
            survives(codec, Kind::array, noise(parse_name<DType>(name, "dtype"), {length}, random)))
            << name_of(codec) << " " << name << " " << length;
      }
    }
  }
}

TEST(Codecs, AppendToWhatIsThere) {
  const Array image = smooth_image();
  for (const Codec codec : {Codec::raw, Codec::packed, Codec::zstd}) {
    Buffer twice = encode(codec, Kind::image, image);
    const Buffer once = twice;
    type_of(codec).encode({Kind::image, image.dtype, image.shape}, bytes_in(image), twice);
    EXPECT_TRUE(std::ranges::equal(Bytes(twice).first(once.size()), once));
    EXPECT_TRUE(std::ranges::equal(Bytes(twice).subspan(once.size()), once));
  }
}

TEST(Codecs, RefuseAChunkThatIsCutShortOrHasAnotherSize) {
  const Array image = smooth_image();
  const ChunkLayout layout{Kind::image, image.dtype, image.shape};
  Buffer out(image.size());
  for (const Codec codec : {Codec::raw, Codec::packed, Codec::zstd}) {
    Buffer stored = encode(codec, Kind::image, image);
    for (std::size_t size = 0; size < stored.size(); ++size) {
      ASSERT_FALSE(type_of(codec).decode(layout, Bytes(stored).first(size), out)) << size;
    }
    for (const std::int64_t height : {63, 65}) {
      const Array other = make_array(image.dtype, {height, 64, 3});
      EXPECT_FALSE(
          type_of(codec).decode({Kind::image, other.dtype, other.shape}, stored, bytes_in(other)));
    }
    stored.emplace_back();
    EXPECT_FALSE(type_of(codec).decode(layout, stored, out));
  }
}

TEST(Zstd, GainsFromTheGradientFilter) {
  const Array image = smooth_image();
  EXPECT_LT(encode(Codec::zstd, Kind::image, image).size() * 3, image.size());
  EXPECT_LT(encode(Codec::zstd, Kind::image, image).size(),
            encode(Codec::zstd, Kind::array, image).size());
}

TEST(Zstd, GivesTheSameBytesWhateverItEncodedBefore) {
  const Array image = smooth_image();
  const Buffer plain = encode(Codec::zstd, Kind::array, image);
  const Buffer filtered = encode(Codec::zstd, Kind::image, image);
  EXPECT_EQ(encode(Codec::zstd, Kind::array, image), plain);
  EXPECT_EQ(encode(Codec::zstd, Kind::image, image), filtered);
}

TEST(Zstd, StillDecodesAfterDamagedChunks) {
  const Array image = smooth_image();
  Buffer stored = encode(Codec::zstd, Kind::image, image);
  Buffer out(image.size());
  int refused = 0;
  // Some changes give other pixels. Finding those is the job of the shard's checksums.
  for (std::byte& byte : stored) {
    byte = ~byte;
    refused +=
        type_of(Codec::zstd).decode({Kind::image, image.dtype, image.shape}, stored, out) ? 0 : 1;
    byte = ~byte;
  }
  EXPECT_GT(refused, 0);
  EXPECT_TRUE(survives(Codec::zstd, Kind::image, image));
}

}  // namespace
}  // namespace dlcache::test
