// An input is a BMP or a PNM, which dlcache parses itself, or a GIF, whose frame it places.
#include <cstring>

#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "decode/decoders.hpp"
#include "fuzz/fuzzer.hpp"

namespace dlcache::fuzz {
namespace {

constexpr std::size_t kHeaderSizeAt = 14;
constexpr std::size_t kHeightAt = 22;
constexpr std::uint32_t kOs2Header = 12;

/// Five by three pixels, after `extra` words of masks or colours.
std::string bitmap(std::uint32_t header, std::uint32_t bits, std::uint32_t compression,
                   const std::vector<std::uint32_t>& extra) {
  std::vector<std::uint32_t> words = {0, 0, 0, header, 5 | (3U << 16U), 1 | (bits << 16U)};
  if (header != kOs2Header) {
    words = {0, 0, 0, header, 5, 3, 1 | (bits << 16U), compression, 0, 0, 0, 0, 0};
  }
  words.insert(words.end(), extra.begin(), extra.end());
  words[2] = static_cast<std::uint32_t>(2 + (4 * words.size()));
  for (std::uint32_t i = 0; i < 3 * (((5 * bits) + 31) / 32); ++i) {
    words.push_back((i + 1) * 0x9e3779b9U);
  }
  return "BM" + std::string(text_of(std::as_bytes(std::span(words))));
}

cv::Mat decode(std::span<const char> file) {
  const Bytes bytes = std::as_bytes(file);
  const auto decode_other = text_of(bytes).starts_with("GIF") ? decode_gif : decode_pnm;
  const auto decoder = text_of(bytes).starts_with("BM") ? decode_bmp : decode_other;
  const DecodedImage image = decoder(bytes, [](const ImageHeader& header) {
    if (std::int64_t{header.size.width} * header.size.height > 1 << 16) {
      fail("it is too large to be quick");
    }
    return 1;
  });
  expect(image.pixels.size() == image.header.size && image.pixels.type() == image.header.type,
         "the pixels are as the header says");
  return image.pixels;
}

}  // namespace

std::vector<std::string> seeds() {
  using namespace std::string_literals;
  // One pixel, on a screen of three by two, with a transparent index.
  const std::string gif =
      "GIF89a\3\0\2\0\x80\0\0abcdef!\xf9\4\1\0\0\1\0,\1\0\1\0\1\0\1\0\0\2\2\x44\1\0;"s;
  return {gif,
          "P1 3 2 011\n0 1 0",
          "P2\n# grey\n2 1 1000 7 1000\n",
          "P3 1 1 15 1 2 3\n",
          "P4 9 2 abcd",
          "P5 2 1 65535 abcd",
          "P6\r\n1 1\r\n200\r\nabc",
          bitmap(kOs2Header, 4, 0, {0x102030, 0x405060, 0x708090}),
          bitmap(kOs2Header, 24, 0, {}),
          bitmap(40, 1, 0, {0, 0xffffff}),
          bitmap(40, 8, 0, {0x102030, 0x405060}),
          bitmap(40, 16, 0, {}),
          bitmap(40, 16, 3, {0xf800, 0x7e0, 0x1f}),
          bitmap(40, 24, 0, {}),
          bitmap(56, 32, 3, {0xff0000, 0xff00, 0xff, 0xff000000})};
}

bool accepts(std::string_view input) {
  cv::Mat pixels;
  if (!passes<Error>([&] { pixels = decode(input); })) {
    return false;
  }
  if (input.starts_with("BM") &&
      std::cmp_not_equal(static_cast<unsigned char>(input[kHeaderSizeAt]), kOs2Header)) {
    std::vector<char> turned(input.begin(), input.end());
    std::int32_t height = 0;
    std::memcpy(&height, &turned[kHeightAt], sizeof(height));
    height = -height;
    std::memcpy(&turned[kHeightAt], &height, sizeof(height));
    cv::Mat flipped;
    cv::flip(decode(turned), flipped, 0);
    expect(cv::norm(pixels, flipped, cv::NORM_INF) == 0, "the height's sign only orders the rows");
  }
  return true;
}

}  // namespace dlcache::fuzz
