#include "decode/mask_header.hpp"

#include "decode/decoders.hpp"
#include "decode/mask_coding.hpp"
#include "decode/prepare.hpp"
#include "decode/tiff_file.hpp"
#include "decode/tiff_header.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kPngDepthAt = 24;
constexpr std::size_t kPngColorTypeAt = 25;
constexpr int kPngPalette = 3;

bool is_png(std::string_view start) {
  return start.starts_with("\x89PNG") && start.size() > kPngColorTypeAt;
}

std::vector<std::uint32_t> packed(std::span<const cv::Vec3b> colors) {
  std::vector<std::uint32_t> palette;
  for (const cv::Vec3b& color : colors) {
    palette.push_back(pack_color(color[0], color[1], color[2]));
  }
  return palette;
}

/// libpng would read every chunk before the pixels, and this skips from one to the next.
std::vector<std::uint32_t> read_png_palette(const ByteReader& file) {
  constexpr int kMaxChunks = 1024;
  constexpr std::uint64_t kFraming = 12;
  struct {
    std::array<std::uint8_t, 4> length;
    std::array<char, 4> type;
    std::array<cv::Vec3b, 256> colors;
  } chunk = {};
  std::uint64_t at = 8;
  for (int count = 0; count < kMaxChunks; ++count) {
    const std::size_t read = file.read_at(at, std::as_writable_bytes(std::span(&chunk, 1)));
    const std::string_view type(chunk.type.data(), chunk.type.size());
    if (read < kFraming || type == "IDAT") {
      break;
    }
    std::uint64_t length = 0;
    for (const std::uint8_t byte : chunk.length) {
      length = (length << 8U) | byte;
    }
    if (type == "PLTE") {
      return packed(std::span(chunk.colors).first(std::min(length, read - 8) / 3));
    }
    at += length + kFraming;
  }
  return {};
}

}  // namespace

int white_level_of(Bytes start) {
  const std::string_view text = text_of(start);
  if (is_png(text)) {
    const unsigned bits = static_cast<std::uint8_t>(text[kPngDepthAt]);
    return text[kPngColorTypeAt] == 0 && bits <= 16 ? static_cast<int>(1U << bits) - 1 : 0;
  }
  return has_pnm_magic(start) ? read_pnm_max_level(start) : 0;
}

MaskHeader read_mask_header(const ByteReader& file) {
  const std::string start = read_signature(file);
  MaskHeader header;
  if (looks_like_tiff(bytes_of(start))) {
    const TiffHeader tiff = read_tiff_header(file, TiffFile(file));
    header.dtype = dtype_of_depth(std::min(tiff.depth, CV_32S));
    header.shallow = tiff.bits == 1 && tiff.palette.empty();
    header.doubtful = tiff.lossy || tiff.bands > 1;
    header.palette = packed(tiff.palette);
    return header;
  }
  const int white = white_level_of(bytes_of(start));
  const bool deep = white > UINT8_MAX || (is_png(start) && start[kPngDepthAt] == 16);
  header.dtype = deep ? DType::uint16 : DType::uint8;
  header.shallow = white > 0 && white < UINT8_MAX;
  if (is_png(start) && start[kPngColorTypeAt] == kPngPalette) {
    header.palette = read_png_palette(file);
  } else if (start.starts_with("GIF8")) {
    header.gif = true;
    header.palette = packed(read_gif_palette(bytes_of(read_image_file(file))));
  } else {
    header.doubtful = !is_png(start) || white == 0;
  }
  return header;
}

}  // namespace dlcache
