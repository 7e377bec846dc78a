// libpng's error handler must not return. It throws here: on Linux, C frames can be unwound.
#include <png.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <vector>

#include "base/errors.hpp"
#include "decode/decoders.hpp"

namespace dlcache {
namespace {

constexpr int kMaxPngSide = 1 << 20U;

class PngReader {
 public:
  explicit PngReader(Bytes file)
      : png(png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, on_error, on_warning)),
        info(png_create_info_struct(png)),
        rest_(file) {
    if (info == nullptr) {
      png_destroy_read_struct(&png, nullptr, nullptr);
      throw std::bad_alloc();
    }
    png_set_read_fn(png, this, read);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  [[nodiscard]] int orientation() const {
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    return png_get_eXIf_1(png, info, &size, &exif) != 0
               ? exif_orientation(std::as_bytes(std::span(exif, size)))
               : 1;
  }

  png_structp png;
  png_infop info;

 private:
  static void on_error(png_structp /*png*/, png_const_charp message) {
    fail("the PNG cannot be decoded: {}", message);
  }

  static void on_warning(png_structp /*png*/, png_const_charp /*message*/) {}

  static void read(png_structp png, png_bytep out, std::size_t size) {
    Bytes& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (size > rest.size()) {
      fail("the PNG is truncated");
    }
    std::memcpy(out, rest.data(), size);
    rest = rest.subspan(size);
  }

  Bytes rest_;
};

DecodedImage read_png(Bytes file, const OnHeader& on_header, bool indices) {
  const PngReader reader(file);
  png_structp png = reader.png;
  // Text and colour profiles are never used, and may inflate to any size.
  constexpr std::string_view kUnused("iCCP\0iTXt\0tEXt\0zTXt\0sPLT\0", 25);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER,
                              reinterpret_cast<png_const_bytep>(kUnused.data()), 5);
  // libpng's own limit would only call the header invalid.
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_read_info(png, reader.info);
  const cv::Size size(static_cast<int>(png_get_image_width(png, reader.info)),
                      static_cast<int>(png_get_image_height(png, reader.info)));
  if (std::max(size.width, size.height) > kMaxPngSide) {
    fail("its header declares {}x{} pixels, but a side of a PNG can have at most {}", size.width,
         size.height, kMaxPngSide);
  }
  indices ? png_set_packing(png) : png_set_expand(png);
  png_set_swap(png);
  png_set_interlace_handling(png);
  png_read_update_info(png, reader.info);

  DecodedImage image;
  const int depth = png_get_bit_depth(png, reader.info) == 16 ? CV_16U : CV_8U;
  const int type = CV_MAKETYPE(depth, png_get_channels(png, reader.info));
  image.header = {size, type, reader.orientation()};
  on_header(image.header);
  image.pixels.create(image.header.size, image.header.type);
  std::vector<png_bytep> rows(static_cast<std::size_t>(image.pixels.rows));
  for (int y = 0; y < image.pixels.rows; ++y) {
    rows[static_cast<std::size_t>(y)] = image.pixels.ptr(y);
  }
  png_read_image(png, rows.data());
  try {
    png_read_end(png, reader.info);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): every pixel has passed its checksum.
  }
  image.header.orientation = reader.orientation();
  return image;
}

}  // namespace

DecodedImage decode_png(Bytes file, const OnHeader& on_header) {
  return read_png(file, on_header, false);
}

DecodedImage decode_png_indices(Bytes file, const OnHeader& on_header) {
  return read_png(file, on_header, true);
}

}  // namespace dlcache
