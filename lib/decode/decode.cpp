#include "decode/decode.hpp"

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "decode/decoders.hpp"

namespace dlcache {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view name;
  /// How its files start. '?' stands for any byte.
  std::string_view signature;
  DecodedImage (*decode)(Bytes, const OnHeader&) = nullptr;
};

constexpr std::array kFormats = {
    Format{"JPEG", "\xff\xd8\xff", decode_jpeg},
    Format{"PNG", "\x89PNG", decode_png},
    Format{"WebP", "RIFF????WEBP", decode_webp},
    Format{"BMP", "BM?????????????\0\0\0"sv, decode_bmp},
    Format{"GIF", "GIF8?a", decode_gif},
    Format{"AVIF", "????ftypavi"},
    Format{"HEIC", "????ftyphe"},
    Format{"HEIC", "????ftypmif1"},
    Format{"JPEG XL", "????JXL \r\n"},
    Format{"JPEG 2000", "????jP  \r\n"},
};

/// Texts may start as these files do, so no signature describes them.
constexpr Format kPnm = {"PNM", {}, decode_pnm};

const Format* find_format(Bytes file) {
  for (const Format& format : kFormats) {
    if (std::ranges::equal(
            format.signature, text_of(file).substr(0, format.signature.size()),
            [](char wanted, char found) { return wanted == '?' || wanted == found; })) {
      return &format;
    }
  }
  return has_pnm_magic(file) ? &kPnm : nullptr;
}

}  // namespace

bool looks_like_tiff(Bytes start) {
  const std::string_view text = text_of(start).substr(0, 4);
  return text == "II*\0"sv || text == "MM\0*"sv || text == "II+\0"sv || text == "MM\0+"sv;
}

bool looks_like_image(Bytes start) {
  const Format* format = find_format(start);
  return format == &kPnm ? looks_like_pnm(start) : format != nullptr || looks_like_tiff(start);
}

std::string read_signature(const ByteReader& file) {
  std::string start(kSignatureBytes, '\0');
  start.resize(file.read_at(0, std::as_writable_bytes(std::span(start))));
  return start;
}

std::string read_image_file(const ByteReader& file) {
  constexpr std::uint64_t kMaxFileBytes = std::uint64_t{2} << 30U;
  const std::string start = read_signature(file);
  return find_format(bytes_of(start)) != nullptr ? file.read_all(kMaxFileBytes) : start;
}

DecodedImage decode_image(Bytes file, const OnHeader& on_header) {
  const Format* format = find_format(file);
  if (file.empty()) {
    fail("the file is empty");
  }
  if (format == nullptr) {
    fail("it is not a JPEG, PNG, TIFF, WebP, BMP, GIF or PNM image. Its first bytes are {}",
         quote(text_of(file).substr(0, 16)));
  }
  if (format->decode == nullptr) {
    fail("dlcache cannot read {} images. Convert it to PNG or JPEG", format->name);
  }
  return format->decode(file, [&](const ImageHeader& header) {
    const auto [width, height] = header.size;
    if (width < 1 || height < 1) {
      fail("its header declares {}x{} pixels, but an image needs at least one pixel", width,
           height);
    }
    return on_header(header);
  });
}

}  // namespace dlcache
