// Uncompressed Windows and OS/2 bitmaps.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "base/arrays.hpp"
#include "base/errors.hpp"
#include "decode/decoders.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kHeaderAt = 14;
constexpr std::size_t kOs2Header = 12;
constexpr std::size_t kWindowsHeader = 40;
constexpr std::uint32_t kWithMasks = 3;

struct BmpLayout {
  std::int32_t width = 0;
  /// Negative if the top row comes first.
  std::int32_t height = 0;
  unsigned bits = 0;
  /// Without a palette: the bits of red, green, blue and alpha in a pixel.
  std::array<std::uint32_t, 4> masks = {};
  /// Blue, green, red, and on Windows a fourth byte.
  Bytes palette;
  std::size_t entry_bytes = 4;
  Bytes pixels;
};

template <typename T>
T read_at(Bytes file, std::size_t at) {
  T value = 0;
  if (at + sizeof(value) > file.size()) {
    fail("the BMP is truncated");
  }
  std::memcpy(&value, &file[at], sizeof(value));
  return value;
}

BmpLayout read_layout(Bytes file) {
  const auto word = [&](std::size_t at) { return read_at<std::uint32_t>(file, at); };
  const auto half = [&](std::size_t at) { return read_at<std::uint16_t>(file, at); };
  const std::size_t header = word(kHeaderAt);
  const bool os2 = header == kOs2Header;
  const std::uint32_t compression = os2 ? 0 : word(30);
  BmpLayout layout;
  layout.width = os2 ? half(18) : read_at<std::int32_t>(file, 18);
  layout.height = os2 ? half(20) : read_at<std::int32_t>(file, 22);
  layout.bits = half(os2 ? 24 : 28);
  layout.entry_bytes = os2 ? 3 : 4;
  if (compression != 0 && (compression != kWithMasks || layout.bits < 16)) {
    fail("the BMP uses a kind of compression that dlcache cannot read. Convert it to PNG");
  }
  // The masks lie in a longer header, or follow the shortest.
  const std::size_t masks_at = kHeaderAt + kWindowsHeader;
  const std::size_t end = std::max(kHeaderAt + header, compression == 0 ? 0 : masks_at + 12);
  const std::size_t start = word(10);
  const bool known_depth =
      layout.bits == 24 || (std::has_single_bit(layout.bits) && layout.bits <= 32);
  if ((!os2 && header < kWindowsHeader) || end > start || start > file.size() || !known_depth ||
      (layout.bits <= 8 && start - end < layout.entry_bytes) || layout.width <= 0 ||
      layout.height == 0 || layout.height == std::numeric_limits<std::int32_t>::min()) {
    fail("the BMP is truncated or damaged");
  }
  if (compression == kWithMasks) {
    layout.masks = {word(masks_at), word(masks_at + 4), word(masks_at + 8),
                    end >= masks_at + 16 ? word(masks_at + 12) : 0};
    if (std::ranges::count(std::span(layout.masks).first(3), 0U) > 0) {
      fail("the BMP is damaged: one of its colour masks is empty");
    }
  } else if (layout.bits == 16) {
    layout.masks = {0x7c00, 0x3e0, 0x1f, 0};
  } else if (layout.bits > 16) {
    layout.masks = {0xff0000, 0xff00, 0xff, 0};
  }
  layout.palette = file.subspan(end, start - end);
  layout.pixels = file.subspan(start);
  return layout;
}

/// Colours that the palette lacks are black.
void look_up_row(const BmpLayout& layout, Bytes row, std::span<std::uint8_t> out) {
  for (std::size_t x = 0; 3 * x < out.size(); ++x) {
    const std::size_t bit = x * layout.bits;
    const unsigned index =
        (std::to_integer<unsigned>(row[bit / 8]) >> (8 - layout.bits - (bit % 8))) &
        ((1U << layout.bits) - 1);
    const std::size_t entry = index * layout.entry_bytes;
    for (std::size_t c = 0; c < 3; ++c) {
      out[(3 * x) + c] = entry + 3 <= layout.palette.size()
                             ? std::to_integer<std::uint8_t>(layout.palette[entry + 2 - c])
                             : 0;
    }
  }
}

void unpack_row(const BmpLayout& layout, Bytes row, std::size_t channels,
                std::span<std::uint8_t> out) {
  const std::size_t bytes = layout.bits / 8;
  for (std::size_t c = 0; c < channels; ++c) {
    const int shift = std::countr_zero(layout.masks[c]);
    const std::uint64_t most = layout.masks[c] >> shift;
    const bool whole_byte = most == 255 && shift % 8 == 0 && std::cmp_less(shift, layout.bits);
    for (std::size_t from = 0, to = c; to < out.size(); from += bytes, to += channels) {
      if (whole_byte) {
        out[to] = std::to_integer<std::uint8_t>(row[from + static_cast<std::size_t>(shift / 8)]);
      } else {
        std::uint32_t pixel = 0;
        std::memcpy(&pixel, &row[from], bytes);
        out[to] = static_cast<std::uint8_t>(((pixel >> shift) & most) * 255 / most);
      }
    }
  }
}

}  // namespace

DecodedImage decode_bmp(Bytes file, const OnHeader& on_header) {
  const BmpLayout layout = read_layout(file);
  const int height = std::abs(layout.height);
  const std::size_t channels = layout.masks[3] != 0 ? 4 : 3;
  DecodedImage image;
  image.header = {{layout.width, height}, channels == 4 ? CV_8UC4 : CV_8UC3};
  on_header(image.header);
  const std::int64_t row_bits = std::int64_t{layout.width} * layout.bits;
  const auto stride = static_cast<std::size_t>(divide_up(row_bits, 32) * 4);
  const auto used = static_cast<std::size_t>(divide_up(row_bits, 8));
  if (layout.pixels.size() < (static_cast<std::size_t>(height - 1) * stride) + used) {
    fail("the BMP is truncated");
  }
  image.pixels.create(image.header.size, image.header.type);
  for (int y = 0; y < height; ++y) {
    const Bytes row = layout.pixels.subspan(static_cast<std::size_t>(y) * stride, used);
    const std::span out(image.pixels.ptr(layout.height < 0 ? y : height - 1 - y),
                        static_cast<std::size_t>(layout.width) * channels);
    layout.bits <= 8 ? look_up_row(layout, row, out) : unpack_row(layout, row, channels, out);
  }
  return image;
}

}  // namespace dlcache
