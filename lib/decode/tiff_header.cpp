#include "decode/tiff_header.hpp"

#include <array>
#include <utility>

#include "base/errors.hpp"
#include "decode/decode.hpp"
#include "decode/nodata.hpp"
#include "decode/tiff_file.hpp"

namespace dlcache {
namespace {

constexpr std::uint64_t kMaxTiffSide = std::uint64_t{1} << 20U;
/// A band of 256 rows then fits in 2 GiB.
constexpr std::uint64_t kMaxRowBytes = std::uint64_t{8} << 20U;

constexpr std::uint32_t kNodataTag = 42113;
/// GeoTIFF's pixel scale, tie points, transformation and keys.
constexpr std::array<std::uint32_t, 4> kGeoTags = {33550, 33922, 34264, 34735};

int depth_of(int format, int bits) {
  const bool whole_bytes = bits == 8 || bits == 16 || bits == 32 || bits == 64;
  if (format == SAMPLEFORMAT_UINT && bits >= 1 && bits <= 16) {
    return bits <= 8 ? CV_8U : CV_16U;
  }
  if (format == SAMPLEFORMAT_INT && whole_bytes && bits <= 32) {
    return bits <= 16 ? CV_16S : CV_32S;
  }
  if (format == SAMPLEFORMAT_IEEEFP && (bits == 16 || bits == 32)) {
    return CV_32F;
  }
  if (format > SAMPLEFORMAT_IEEEFP || !whole_bytes || bits == 8) {
    fail(
        "dlcache cannot read a TIFF with sample format {} and a bit depth of {}. Convert it to "
        "float32",
        format, bits);
  }
  return CV_64F;
}

/// Overviews, thumbnails and GDAL's validity masks are no loss. Another image would be.
void check_pages(const ByteReader& file, const TiffFile& first, cv::Size size) {
  constexpr int kMaxPages = 64;
  const auto kind_of = [](const TiffFile& page) {
    return page.number<std::uint32_t>(TIFFTAG_SUBFILETYPE, 0);
  };
  if ((kind_of(first) & FILETYPE_REDUCEDIMAGE) != 0 || first.has(TIFFTAG_DNGVERSION) ||
      read_signature(file).substr(0, 10).ends_with(std::string_view("\x10\0\0\0CR", 6))) {
    fail(
        "its first image is only a preview, as in a camera's raw file. Export the image as a plain "
        "TIFF");
  }
  if (TIFFLastDirectory(first.get()) != 0) {
    return;
  }
  const TiffFile page(file);
  for (int i = 0; i < kMaxPages && TIFFReadDirectory(page.get()) != 0; ++i) {
    const std::uint64_t width = page.number<std::uint32_t>(TIFFTAG_IMAGEWIDTH, 0);
    const std::uint64_t height = page.number<std::uint32_t>(TIFFTAG_IMAGELENGTH, 0);
    if ((kind_of(page) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0 &&
        std::cmp_greater_equal(width * height, std::int64_t{size.width} * size.height)) {
      fail("the TIFF has several pages. Save them as the bands of one page, or as separate files");
    }
  }
  page.check_reads();
}

void read_alpha(const TiffFile& tiff, TiffHeader& header) {
  std::uint16_t count = 0;
  const std::uint16_t* extras = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &count, &extras);
  for (int band = 0; band < header.bands; ++band) {
    const int extra = band - (header.bands - count);
    const int kind = band > 0 && extra >= 0 ? extras[extra] : EXTRASAMPLE_UNSPECIFIED;
    header.premultiplied = kind == EXTRASAMPLE_ASSOCALPHA;
    if (kind != EXTRASAMPLE_ASSOCALPHA && kind != EXTRASAMPLE_UNASSALPHA) {
      header.data_bands.push_back(band);
    }
  }
}

std::vector<cv::Vec3b> read_palette(const TiffFile& tiff, const TiffHeader& header) {
  const std::uint16_t* red = nullptr;
  const std::uint16_t* green = nullptr;
  const std::uint16_t* blue = nullptr;
  if (header.depth > CV_16U ||
      TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, &red, &green, &blue) == 0) {
    fail("the TIFF contains palette indices, but no palette");
  }
  std::vector<cv::Vec3b> palette(std::size_t{1} << static_cast<unsigned>(header.bits));
  for (std::size_t i = 0; i < palette.size(); ++i) {
    palette[i] = cv::Vec3i(red[i] >> 8, green[i] >> 8, blue[i] >> 8);
  }
  return palette;
}

void read_tones(const TiffFile& tiff, TiffHeader& header) {
  const auto photometric = tiff.number<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const auto compression = tiff.number<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  const bool planar = tiff.number<std::uint16_t>(TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
  const bool is_unsigned = header.depth <= CV_16U;
  header.lossy = compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG;
  switch (photometric) {
    case PHOTOMETRIC_MINISBLACK:
      break;
    case PHOTOMETRIC_MINISWHITE:
      header.photometric = Photometric::inverted;
      break;
    case PHOTOMETRIC_RGB:
      header.photometric = header.data_bands.size() >= 3 ? Photometric::rgb : Photometric::plain;
      break;
    case PHOTOMETRIC_PALETTE:
      header.photometric = Photometric::palette;
      header.palette = read_palette(tiff, header);
      break;
    case PHOTOMETRIC_SEPARATED:
      if (header.data_bands.size() == 4 && is_unsigned && header.bits % 8 == 0 &&
          tiff.number<std::uint16_t>(TIFFTAG_INKSET, INKSET_CMYK) == INKSET_CMYK) {
        header.photometric = Photometric::inks;
      }
      break;
    case PHOTOMETRIC_YCBCR:
    case PHOTOMETRIC_CIELAB:
      if (header.bands != 3 || header.bits != 8 || !is_unsigned) {
        fail(
            "dlcache reads YCbCr and Lab TIFFs only if they have three 8-bit bands. Convert it to "
            "RGB");
      }
      header.photometric = Photometric::rgb;
      header.converted =
          photometric == PHOTOMETRIC_CIELAB || compression != COMPRESSION_JPEG || planar;
      break;
    default:
      fail("dlcache cannot read the TIFF colour space {}. Convert it to RGB", photometric);
  }
}

}  // namespace

TiffHeader read_tiff_header(const ByteReader& file, const TiffFile& tiff) {
  TiffHeader header;
  const std::uint64_t width = tiff.number<std::uint32_t>(TIFFTAG_IMAGEWIDTH, 0);
  const std::uint64_t height = tiff.number<std::uint32_t>(TIFFTAG_IMAGELENGTH, 0);
  if (width * height == 0 || std::max(width, height) > kMaxTiffSide ||
      std::cmp_greater(width * height, kMaxScenePixels)) {
    fail(
        "its header declares {}x{} pixels, but a TIFF must have from 1 to {} pixels, and at most "
        "{} along a side",
        width, height, kMaxScenePixels, kMaxTiffSide);
  }
  if (tiff.number<std::uint32_t>(TIFFTAG_IMAGEDEPTH, 1) != 1) {
    fail("the TIFF is a 3D volume. Save its slices as bands, or as separate files");
  }
  header.size = {static_cast<int>(width), static_cast<int>(height)};
  header.orientation = tiff.number<std::uint16_t>(TIFFTAG_ORIENTATION, 1);
  header.bands = tiff.number<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  header.bits = tiff.number<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  header.format = tiff.number<std::uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  header.format = header.format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : header.format;
  header.depth = depth_of(header.format, header.bits);
  if (const std::uint64_t row =
          width * static_cast<std::uint64_t>(header.bands * CV_ELEM_SIZE1(header.depth));
      row > kMaxRowBytes) {
    fail("one of its rows takes {}, which is above the limit of {}", human_bytes(row),
         human_bytes(kMaxRowBytes));
  }
  check_pages(file, tiff, header.size);
  read_alpha(tiff, header);
  read_tones(tiff, header);
  header.georeferenced = std::ranges::any_of(kGeoTags, [&](auto tag) { return tiff.has(tag); });
  if (const auto text = tiff.text(kNodataTag); text && !text->empty()) {
    const std::optional<double> value = parse_nodata(*text);
    if (!value) {
      fail("its nodata value {} is not a number", quote(text->substr(0, 40)));
    }
    header.nodata = as_sample(*value, header.depth);
  }
  return header;
}

}  // namespace dlcache
