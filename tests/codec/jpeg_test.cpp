#include <gtest/gtest.h>

#include <functional>

#include "codec/codec.hpp"
#include "codec/libjpeg.hpp"
#include "support/values.hpp"

namespace dlcache::test {
namespace {

using JpegBytes = std::vector<std::byte>;

ChunkLayout layout_of(const Shape& shape) { return {Kind::image, DType::uint8, shape}; }

JpegBytes compress(const Array& image) {
  JpegBytes stored;
  type_of(Codec::jpeg).encode(layout_of(image.shape), bytes_in(image), stored);
  return stored;
}

/// As another writer might, with `choose` changing libjpeg's defaults.
JpegBytes encode_with(const Array& image,
                      const std::function<void(jpeg_compress_struct&)>& choose) {
  JpegBytes stored;
  JpegWriter jpeg(stored);
  jpeg.info.image_height = static_cast<JDIMENSION>(image.shape[0]);
  jpeg.info.image_width = static_cast<JDIMENSION>(image.shape[1]);
  jpeg.info.input_components = 3;
  jpeg.info.in_color_space = JCS_RGB;
  jpeg_set_defaults(&jpeg.info);
  choose(jpeg.info);
  jpeg_start_compress(&jpeg.info, TRUE);
  for (std::int64_t y = 0; y < image.shape[0]; ++y) {
    JSAMPROW row = image.values<std::uint8_t>().data() + (y * image.shape[1] * 3);
    jpeg_write_scanlines(&jpeg.info, &row, 1);
  }
  jpeg_finish_compress(&jpeg.info);
  return stored;
}

bool decodes(Bytes stored, const Shape& shape) {
  return type_of(Codec::jpeg)
      .decode(layout_of(shape), stored, bytes_in(make_array(DType::uint8, shape)));
}

std::vector<Slice> every_slice(std::int64_t length) {
  std::vector<Slice> slices;
  for (std::int64_t start = 0; start < length; ++start) {
    for (std::int64_t stop = start + 1; stop <= length; ++stop) {
      slices.push_back({start, stop});
    }
  }
  return slices;
}

/// Decodes the region into its place in a blank image, all the rest of which must stay blank.
bool window_matches(Bytes stored, const Array& whole, Slice rows, Slice columns, Slice channels) {
  const std::int64_t pixel = whole.shape[2];
  const std::int64_t row = whole.shape[1] * pixel;
  JpegBytes expected(whole.size());
  for (std::int64_t y = rows.start; y < rows.stop; ++y) {
    for (std::int64_t x = columns.start; x < columns.stop; ++x) {
      const std::int64_t at = (y * row) + (x * pixel) + channels.start;
      std::copy_n(whole.data.get() + at, channels.size(), expected.data() + at);
    }
  }
  JpegBytes out(whole.size());
  std::byte* first = out.data() + (rows.start * row) + (columns.start * pixel) + channels.start;
  return type_of(Codec::jpeg)
             .decode_region(layout_of(whole.shape), stored,
                            {rows, columns, channels, first, row, pixel}) &&
         std::ranges::equal(text_of(out), text_of(expected));
}

/// Every run of rows, and every run of columns, each with a random run along the other axis.
void expect_exact_windows(Bytes stored, const Shape& shape, Random& random) {
  const Array whole = make_array(DType::uint8, shape);
  ASSERT_TRUE(type_of(Codec::jpeg).decode(layout_of(shape), stored, bytes_in(whole)));
  const std::array slices = {every_slice(shape[0]), every_slice(shape[1]), every_slice(shape[2])};
  const auto any = [&](std::size_t axis) {
    return slices[axis][random.bits() % slices[axis].size()];
  };
  for (const std::size_t axis : {0U, 1U}) {
    for (const Slice slice : slices[axis]) {
      std::array part = {any(0), any(1), random.below(4) == 0 ? any(2) : Slice{0, shape[2]}};
      part[axis] = slice;
      ASSERT_TRUE(window_matches(stored, whole, part[0], part[1], part[2]))
          << describe_shape(shape) << ", rows " << part[0].start << ":" << part[0].stop
          << ", columns " << part[1].start << ":" << part[1].stop;
    }
  }
}

TEST(Jpeg, GivesAWindowThePixelsOfTheWholeChunk) {
  Random random{1};
  for (const Shape& shape : {Shape{1, 1, 3},
                             {2, 3, 3},
                             {17, 4, 3},
                             {18, 5, 3},
                             {16, 17, 3},
                             {33, 18, 3},
                             {48, 48, 3},
                             {67, 51, 3},
                             {35, 27, 1}}) {
    expect_exact_windows(compress(noise(DType::uint8, shape, random)), shape, random);
  }
}

TEST(Jpeg, ReadsWindowsOfTheOtherFormsThatTheFormatAllows) {
  Random random{2};
  const Array image = noise(DType::uint8, {41, 37, 3}, random);
  const auto full_chroma = [](auto& info) {
    info.comp_info[0].h_samp_factor = info.comp_info[0].v_samp_factor = 1;
  };
  expect_exact_windows(encode_with(image, full_chroma), image.shape, random);
  expect_exact_windows(encode_with(image, [](auto& info) { info.restart_interval = 2; }),
                       image.shape, random);
}

TEST(Jpeg, RefusesTheFormsThatTheFormatRulesOut) {
  Random random{3};
  const Array image = noise(DType::uint8, {20, 20, 3}, random);
  const auto accepts = [&](const auto& choose) {
    return decodes(encode_with(image, choose), image.shape);
  };
  EXPECT_TRUE(accepts([](auto& /*info*/) {}));
  EXPECT_FALSE(accepts([](auto& info) { jpeg_simple_progression(&info); }));
  EXPECT_FALSE(accepts([](auto& info) { jpeg_set_colorspace(&info, JCS_RGB); }));
  EXPECT_FALSE(accepts([](auto& info) { info.arith_code = TRUE; }));
  EXPECT_FALSE(accepts([](auto& info) { info.comp_info[0].v_samp_factor = 1; }));
}

TEST(Jpeg, RefusesAChunkThatIsCutShortOrHasAnotherShape) {
  Random random{4};
  const Array image = noise(DType::uint8, {24, 20, 3}, random);
  const JpegBytes stored = compress(image);
  // Without its end marker it may still have every pixel.
  for (std::size_t size = 0; size + 2 < stored.size(); ++size) {
    ASSERT_FALSE(decodes(Bytes(stored).first(size), image.shape)) << size;
  }
  for (const Shape& shape : {Shape{23, 20, 3}, {24, 21, 3}, {20, 24, 3}, {24, 20, 1}, {1440}}) {
    EXPECT_FALSE(decodes(stored, shape)) << describe_shape(shape);
  }
}

TEST(Jpeg, WritesOnlyToItsWindowWhicheverByteIsDamaged) {
  Random random{5};
  const Array image = noise(DType::uint8, {40, 40, 3}, random);
  JpegBytes stored = compress(image);
  int refused = 0;
  // Some changes give other pixels. Finding those is the job of the shard's checksums.
  for (std::byte& byte : stored) {
    for (const std::byte change : {std::byte{1}, std::byte{2}, std::byte{0x30}, std::byte{0xff}}) {
      byte ^= change;
      JpegBytes out(300 * std::size_t{3});
      const DecodeRegion region{{20, 30}, {20, 30}, {0, 3}, &out[300], 30, 3};
      refused += type_of(Codec::jpeg).decode_region(layout_of(image.shape), stored, region) ? 0 : 1;
      std::fill_n(&out[300], 300, std::byte{0});
      ASSERT_EQ(out, JpegBytes(out.size()));
      byte ^= change;
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(Jpeg, AppendsToWhatIsThere) {
  Random random{6};
  const Array image = noise(DType::uint8, {200, 200, 3}, random);
  const JpegBytes once = compress(image);
  JpegBytes twice = once;
  type_of(Codec::jpeg).encode(layout_of(image.shape), bytes_in(image), twice);
  EXPECT_TRUE(std::ranges::equal(Bytes(twice).first(once.size()), once));
  EXPECT_TRUE(std::ranges::equal(Bytes(twice).subspan(once.size()), once));
}

}  // namespace
}  // namespace dlcache::test
