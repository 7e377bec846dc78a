#include "decode/mask.hpp"

#include <utility>

#include "decode/convert.hpp"
#include "decode/decoders.hpp"
#include "decode/mask_header.hpp"
#include "decode/tiff_image.hpp"

namespace dlcache {
namespace {

cv::Mat to_dtype(const cv::Mat& values, DType dtype) {
  if (values.depth() == depth_of(dtype)) {
    return values;
  }
  cv::Mat cast;
  cv::Mat back;
  values.convertTo(cast, depth_of(dtype));
  cast.convertTo(back, values.depth());
  if (const cv::Mat same = back == values; std::cmp_less(cv::countNonZero(same), same.total())) {
    cv::Point at;
    cv::minMaxLoc(same, nullptr, nullptr, &at);
    fail("it contains the value {}, but mask values must be whole numbers that fit in {}",
         cv::Mat_<double>(values(cv::Rect(at, cv::Size(1, 1))))(0), name_of(dtype));
  }
  return cast;
}

/// A mask file's pixels in its own frame.
struct MaskPixels {
  cv::Size size;
  int orientation = 1;
  /// As `MaskCoder` takes it.
  int white = 0;
  /// Why its values are not exact, or empty.
  std::string_view loss;
  ValueRows read;
};

/// Gives a palette's indices and unscaled levels, unless `as_colors` is set.
MaskPixels open_tiff(std::shared_ptr<const ByteReader> file, bool as_colors) {
  const TiffHeader header = read_tiff_header(*file, TiffFile(*file));
  MaskPixels mask{header.size, header.orientation, 0, {}, {}};
  if (header.lossy) {
    mask.loss =
        "it uses JPEG compression, which changes mask values. Save it with deflate or LZW "
        "compression";
  }
  std::vector<int> bands = header.data_bands;
  const bool plain =
      header.photometric == Photometric::plain || header.photometric == Photometric::rgb;
  if (as_colors && (!plain || header.bits < 8 || bands.size() > 3)) {
    PixelOptions options;
    options.channels = Channels::rgb;
    mask.read = [tiff = std::make_shared<TiffImage>(std::move(file), options)](Slice rows) {
      return tiff->read(rows).reshape(3);
    };
    return mask;
  }
  if (bands.size() != 1 && bands.size() != 3) {
    fail("it has {} bands, but a mask must have one", bands.size());
  }
  if (std::cmp_greater(header.bands - 1, bands.back())) {
    bands.push_back(header.bands - 1);
  }
  const auto tiff = std::make_shared<TiffSamples>(std::move(file));
  tiff->select(bands);
  mask.white = header.bits == 1 && header.palette.empty() ? 1 : 0;
  const bool flips = mask.white == 1 && header.photometric == Photometric::inverted;
  mask.read = [tiff, flips, count = static_cast<int>(bands.size())](Slice rows) {
    const cv::Mat samples = tiff->read(rows);
    return (flips ? cv::Mat(1 - samples) : samples).reshape(count);
  };
  return mask;
}

MaskPixels open_whole_image(Bytes file, const OnHeader& on_header, bool as_colors) {
  const std::string_view start = text_of(file);
  const bool is_exact = start.starts_with("\x89PNG") || start.starts_with("GIF8") ||
                        has_pnm_magic(file) || start.starts_with("BM");
  const std::string_view loss = is_exact ? ""
                                         : "a mask must be a PNG, TIFF, GIF, PNM or BMP file, "
                                           "because other formats can change its values";
  const DecodedImage mask = (as_colors ? decode_image : decode_levels)(file, on_header);
  return {mask.header.size, mask.header.orientation, as_colors ? 0 : white_level_of(file), loss,
          rows_of(mask.pixels)};
}

/// `check_whole` is given the size of a file that is decoded at once. `exact` refuses a lossy one.
MaskPixels open_pixels(const std::shared_ptr<const ByteReader>& file,
                       const std::function<void(cv::Size)>& check_whole, bool as_colors,
                       bool exact) {
  constexpr int kMaxJudgedRows = 4096;
  const auto on_header = [&](const ImageHeader& header) {
    check_whole(header.size);
    return 1;
  };
  MaskPixels mask = looks_like_tiff(bytes_of(read_signature(*file)))
                        ? open_tiff(file, as_colors)
                        : open_whole_image(bytes_of(read_image_file(*file)), on_header, as_colors);
  if (exact && !mask.loss.empty()) {
    const int rows = std::min(mask.size.height, kMaxJudgedRows);
    const bool fits = std::int64_t{mask.size.width} * rows <= kMaxPixels;
    fail_with(fits ? thresholding(mask.read({0, rows})) : std::vector<Remedy>(), "{}", mask.loss);
  }
  return mask;
}

ValueRows coded(const MaskPixels& mask, const MaskCoding& coding) {
  return [read = mask.read, coder = MaskCoder(coding, mask.size.height, mask.white)](
             Slice rows) mutable { return coder.values(read(rows), rows.start); };
}

/// Opens a mask whose image is not at hand.
MaskPixels open_alone(const std::shared_ptr<const ByteReader>& file, bool as_colors) {
  const auto check = [](cv::Size size, std::int64_t limit) {
    if (std::int64_t{size.width} * size.height > limit) {
      fail("its header declares {}x{} pixels, which is above the limit of {}", size.width,
           size.height, limit);
    }
  };
  MaskPixels mask =
      open_pixels(file, [&](cv::Size size) { check(size, kMaxPixels); }, as_colors, true);
  check(mask.size, kMaxScenePixels);
  return mask;
}

void for_each_piece(cv::Size size, const std::function<void(Slice)>& visit) {
  constexpr int kPiecePixels = 1 << 24U;
  const std::int64_t step = std::max(kPiecePixels / size.width, 1);
  for (std::int64_t top = 0; top < size.height; top += step) {
    visit({top, std::min<std::int64_t>(top + step, size.height)});
  }
}

}  // namespace

ValueRows open_mask(const std::shared_ptr<const ByteReader>& file, const PreparedImage& image,
                    const MaskCoding& coding) {
  const auto check_whole = [&](cv::Size size) { check_fits_whole(size, image); };
  const MaskPixels mask =
      open_pixels(file, check_whole, coding.needs_colors(), coding.threshold == 0);
  return [read = fit_to_image(coded(mask, coding), mask.size, mask.orientation, image),
          dtype = coding.dtype](Slice rows) { return to_dtype(read(rows), dtype); };
}

std::set<int> values_in_mask(const std::shared_ptr<const ByteReader>& file) {
  const MaskPixels mask = open_alone(file, false);
  const ValueRows read = coded(mask, {});
  std::set<int> found;
  for_each_piece(mask.size, [&](Slice rows) {
    cv::Mat values;
    read(rows).convertTo(values, CV_16U);
    int last = -1;
    for (const int value : std::span(values.ptr<std::uint16_t>(), values.total())) {
      if (value != last) {
        found.insert(last = value);
      }
    }
  });
  return found;
}

void add_colors_of_mask(const std::shared_ptr<const ByteReader>& file, ColorTable& colors) {
  const MaskPixels mask = open_alone(file, true);
  for_each_piece(mask.size, [&](Slice rows) { add_colors(mask.read(rows), colors); });
}

}  // namespace dlcache
