// Decodes each format from memory, whole and damaged, so that the sanitizers see the decoders. The
// Python tests compare many more files with Pillow.
#include "decode/prepare.hpp"

#include <gtest/gtest.h>
#include <tiffio.h>
#include <webp/encode.h>

#include "base/random.hpp"
#include "codec/codec.hpp"
#include "support/folder.hpp"
#include "support/image_files.hpp"

namespace dlcache::test {
namespace {

std::string jpeg_file(const std::string& pixels) {
  std::vector<std::byte> file;
  jpeg_codec().encode(
      {Kind::image, DType::uint8, std::array<std::int64_t, 3>{kFileHeight, kFileWidth, 3}, 100},
      bytes_of(pixels), file);
  return std::string(text_of(file));
}

std::string webp_file(const std::string& pixels) {
  std::uint8_t* bytes = nullptr;
  const std::size_t size =
      WebPEncodeLosslessRGB(reinterpret_cast<const std::uint8_t*>(pixels.data()), kFileWidth,
                            kFileHeight, 3 * kFileWidth, &bytes);
  const std::unique_ptr<void, decltype(&WebPFree)> owner(bytes, WebPFree);
  return {bytes, bytes + size};
}

std::string tiff_file(const std::string& pixels) {
  const Folder folder;
  TIFF* tiff = TIFFOpen((folder / "a.tif").c_str(), "w");
  for (const auto& [tag, value] :
       std::map<std::uint32_t, int>{{TIFFTAG_IMAGEWIDTH, kFileWidth},
                                    {TIFFTAG_IMAGELENGTH, kFileHeight},
                                    {TIFFTAG_BITSPERSAMPLE, 8},
                                    {TIFFTAG_COMPRESSION, COMPRESSION_LZW},
                                    {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB},
                                    {TIFFTAG_SAMPLESPERPIXEL, 3},
                                    {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG}}) {
    TIFFSetField(tiff, tag, value);
  }
  std::string strip = pixels;
  TIFFWriteEncodedStrip(tiff, 0, strip.data(), std::ssize(strip));
  TIFFClose(tiff);
  return read_file(folder / "a.tif");
}

std::string pnm_file(const std::string& pixels) { return "P6 16 8 255\n" + pixels; }

std::string bmp_file(const std::string& pixels) {
  // A negative height puts the top row first.
  const std::array<std::int32_t, 13> header = {
      0, 0, 54, 40, kFileWidth, -kFileHeight, (24 << 16) + 1};
  std::string file = "BM" + std::string(text_of(std::as_bytes(std::span(header))));
  for (std::size_t i = 0; i < pixels.size(); i += 3) {
    file += {pixels[i + 2], pixels[i + 1], pixels[i]};
  }
  return file;
}

struct ImageFormatCase {
  const char* name;
  std::string (*write)(const std::string& pixels);
  int tolerance = 0;
};

PreparedImage prepare_bytes(std::string file, PixelOptions options = {}) {
  options.max_pixels = 1 << 16;
  return prepare_image(std::make_shared<MemoryReader>("memory", std::move(file)), options,
                       [](std::size_t /*bytes*/) {});
}

class Decoding : public testing::TestWithParam<ImageFormatCase> {
 protected:
  std::string pixels_ = gradient_pixels(30);
  std::string file_ = GetParam().write(pixels_);
  cv::Mat expected_{kFileHeight, kFileWidth, CV_8UC3, pixels_.data()};
};

TEST_P(Decoding, GivesThePixelsThatWereWritten) {
  EXPECT_LE(cv::norm(prepare_bytes(file_).pixels, expected_, cv::NORM_INF), GetParam().tolerance);
}

TEST_P(Decoding, ResizesToTheMeanOfEachArea) {
  PixelOptions options;
  options.short_side = kFileHeight / 2;
  const PreparedImage image = prepare_bytes(file_, options);
  ASSERT_EQ(image.size, cv::Size(8, 4));
  const auto corner = image.pixels.at<cv::Vec3b>(3, 7);
  EXPECT_NEAR(corner[0], 30 + 29, GetParam().tolerance);
  EXPECT_NEAR(corner[1], 30 + 13, GetParam().tolerance);
}

TEST_P(Decoding, RefusesATruncatedFileOrGivesAllItsPixels) {
  std::size_t refused = 0;
  for (std::size_t size = 0; size < file_.size(); ++size) {
    try {
      EXPECT_LE(cv::norm(prepare_bytes(file_.substr(0, size)).pixels, expected_, cv::NORM_INF),
                GetParam().tolerance)
          << size;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, file_.size() * 3 / 4);
}

TEST_P(Decoding, RefusesADamagedFileOrGivesPixelsOfTheSizeThatItReports) {
  Random random{7};
  for (int i = 0; i < 300; ++i) {
    std::string damaged = file_;
    damaged[random.bits() % damaged.size()] = static_cast<char>(random.bits());
    try {
      const PreparedImage image = prepare_bytes(damaged);
      EXPECT_EQ(image.pixels.rows, image.rows.size());
    } catch (const Error& error) {
      EXPECT_STRNE(error.what(), "");
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    Formats, Decoding,
    testing::Values(ImageFormatCase{"png", png_file}, ImageFormatCase{"jpg", jpeg_file, 3},
                    ImageFormatCase{"webp", webp_file}, ImageFormatCase{"tiff", tiff_file},
                    ImageFormatCase{"pnm", pnm_file}, ImageFormatCase{"bmp", bmp_file}),
    [](const auto& format) { return format.param.name; });

}  // namespace
}  // namespace dlcache::test
