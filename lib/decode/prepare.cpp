#include "decode/prepare.hpp"

#include <algorithm>
#include <opencv2/imgproc.hpp>
#include <utility>

#include "decode/alpha.hpp"
#include "decode/convert.hpp"
#include "decode/nodata.hpp"
#include "decode/tiff_image.hpp"

namespace dlcache {
namespace {

/// How far kMaxPixels may be raised. OpenCV counts a plane's pixels in an int.
inline constexpr std::int64_t kMaxHeldPixels = std::int64_t{1} << 30U;
/// A larger TIFF is a scene.
constexpr std::size_t kMaxWholeImageBytes = std::size_t{128} << 20U;
constexpr std::size_t kSampleBytes = std::size_t{16} << 20U;
constexpr std::size_t kMaxResizedBytes = std::size_t{4} << 30U;
constexpr int kMaxUntiledSide = 1024;
/// Even a file of nothing but holes lists its tiles, which takes more than this.
constexpr std::uint64_t kMaxPixelsInAByte = 65536;

using Depth = std::pair<DType, int>;
constexpr std::array kDepths = {
    Depth{DType::uint8, CV_8U},  Depth{DType::uint16, CV_16U},  Depth{DType::int16, CV_16S},
    Depth{DType::int32, CV_32S}, Depth{DType::float32, CV_32F},
};

std::size_t area_of(cv::Size size) {
  return static_cast<std::size_t>(size.width) * static_cast<std::size_t>(size.height);
}

std::int64_t held_limit(const PixelOptions& options) {
  return std::min(options.max_pixels.value_or(kMaxPixels), kMaxHeldPixels);
}

/// `ceiling` is how far the limit can be raised.
void check_pixels(cv::Size size, std::int64_t limit, std::int64_t ceiling) {
  if (std::cmp_greater(area_of(size), limit)) {
    fail("its header declares {}x{} pixels, which is above the limit of {}. {}", size.width,
         size.height, limit,
         std::cmp_greater(area_of(size), ceiling)
             ? "Only a TIFF that is not resized or rotated can be this large"
             : fmt::format("To read it, pass --max-pixels {}", area_of(size)));
  }
}

void check_scene(cv::Size size, std::uint64_t file_bytes, const PixelOptions& options) {
  if (options.max_pixels) {
    check_pixels(size, *options.max_pixels, kMaxScenePixels);
  } else if (area_of(size) / kMaxPixelsInAByte > file_bytes) {
    check_pixels(size, kMaxPixels, kMaxScenePixels);
  }
}

cv::Size stored_size(cv::Size upright, const PixelOptions& options) {
  if (options.size) {
    return {(*options.size)[0], (*options.size)[1]};
  }
  std::int64_t small = std::min(upright.width, upright.height);
  std::int64_t large = std::max(upright.width, upright.height);
  std::int64_t longest = large;
  if (options.short_side) {
    // A sliver is not enlarged into gigabytes.
    longest = std::max(large, std::int64_t{32} * *options.short_side);
    if (const std::int64_t scaled = *options.short_side * large / small; scaled <= longest) {
      small = *options.short_side;
      large = longest = scaled;
    }
  } else if (options.long_side) {
    longest = *options.long_side;
  }
  small = std::max<std::int64_t>(((2 * small * longest) + large) / (2 * large), 1);
  const cv::Size tall(static_cast<int>(small), static_cast<int>(longest));
  return upright.width <= upright.height ? tall : cv::Size(tall.height, tall.width);
}

/// The stored size in the file's own frame.
cv::Size target_size(const ImageHeader& header, const PixelOptions& options) {
  const cv::Size size = stored_size(header.upright_size(), options);
  if (const std::int64_t limit = std::max(kMaxPixels, held_limit(options));
      std::cmp_greater(area_of(size), limit)) {
    fail("it would be stored as {}x{} pixels, which is above the limit of {}", size.width,
         size.height, limit);
  }
  return ImageHeader{size, header.type, header.orientation}.upright_size();
}

using Reserve = std::function<void(std::size_t)>;

PreparedImage whole_image(const cv::Mat& pixels, const ImageHeader& header,
                          std::optional<double> nodata) {
  return {pixels,
          pixels.size(),
          pixels.channels(),
          {0, pixels.rows},
          header.upright_size(),
          header.orientation,
          nodata};
}

/// Throws a Refusal for a drawing. The file is read again, with its alpha, only if the `rows` that
/// `tiff` gave are blank.
void check_tiff_drawing(const std::shared_ptr<const ByteReader>& file, const TiffImage& tiff,
                        const cv::Mat& rows, const PixelOptions& options, const Reserve& reserve) {
  if (!tiff.loses_alpha() || !is_nearly_blank(rows.reshape(tiff.channels()))) {
    return;
  }
  PixelOptions with_alpha;
  with_alpha.channels = Channels::all;
  TiffImage whole(file, with_alpha);
  const auto [width, height] = whole.header().size;
  const std::int64_t step = std::max<std::int64_t>(std::int64_t{kSampleBytes} / 8 / width, 1);
  DrawingCheck check;
  for (std::int64_t top = 0; top < height; top += step) {
    reserve(0);  // It throws if the build has been given up.
    const Slice piece = {top, std::min<std::int64_t>(top + step, height)};
    if (!check.add(whole.read(piece).reshape(whole.channels()))) {
      return;
    }
  }
  check.finish(options, whole.full_level());
}

PreparedImage prepare_tiff(const std::shared_ptr<const ByteReader>& file,
                           const PixelOptions& options, const Reserve& reserve) {
  const std::uint64_t file_bytes = file->size();
  TiffImage tiff(file, options);
  const ImageHeader header = {tiff.header().size, tiff.depth(), tiff.header().orientation};
  const cv::Size size = header.size;
  const bool resized = stored_size(header.upright_size(), options) != header.upright_size();
  const auto pixel =
      static_cast<std::size_t>(tiff.channels()) * size_of(dtype_of_depth(tiff.depth()));
  const std::size_t bytes = area_of(size) * pixel;
  const bool unwieldy = tiff.channels() > CV_CN_MAX;
  if (!resized && header.orientation == 1 && (bytes > kMaxWholeImageBytes || unwieldy)) {
    check_scene(size, file_bytes, options);
    const std::size_t row_bytes = pixel * static_cast<std::size_t>(size.width);
    const std::int64_t count = std::clamp<std::int64_t>(
        static_cast<std::int64_t>(kSampleBytes / row_bytes), 1, size.height);
    // A scene's edges are often empty.
    const std::int64_t start = tiff.sequential() ? 0 : (size.height - count) / 2;
    const Slice rows = {start, start + count};
    reserve(4 * kSampleBytes);
    const cv::Mat sample = tiff.read(rows);
    check_tiff_drawing(file, tiff, sample, options, reserve);
    return {sample, size, tiff.channels(), rows, size, 1, tiff.nodata(), true};
  }
  check_pixels(size, held_limit(options), kMaxHeldPixels);
  if (bytes > kMaxResizedBytes || unwieldy) {
    fail(
        "it is {}x{} with {}, but an image that is resized or rotated can have at most {} bands "
        "and take at most {}. Build without a size option, or shrink the file first",
        size.width, size.height, counted(tiff.channels(), "band"), CV_CN_MAX,
        human_bytes(kMaxResizedBytes));
  }
  const cv::Size target = target_size(header, options);
  reserve(2 * (bytes + (resized ? bytes + (area_of(target) * pixel) : 0)));
  cv::Mat pixels = tiff.read({0, size.height}).reshape(tiff.channels());
  check_tiff_drawing(file, tiff, pixels, options, reserve);
  pixels = resize_bands(pixels, size, target, options.interpolation, tiff.nodata());
  PreparedImage image =
      whole_image(turn_upright(pixels, header.orientation), header, tiff.nodata());
  image.wants_tiles = std::min(target.width, target.height) > kMaxUntiledSide;
  return image;
}

cv::Mat pick_bands(const cv::Mat& pixels, std::span<const int> bands) {
  std::vector<cv::Mat> all;
  std::vector<cv::Mat> picked;
  cv::split(pixels, all);
  for (const int band : band_indices(bands, pixels.channels())) {
    picked.push_back(all[static_cast<std::size_t>(band)]);
  }
  if (picked.size() > CV_CN_MAX) {
    fail("more than {} bands can be selected only from a TIFF", CV_CN_MAX);
  }
  cv::Mat merged;
  cv::merge(picked, merged);
  return merged;
}

PreparedImage convert_picture(DecodedImage image, const PixelOptions& options) {
  const ImageHeader& header = image.header;
  cv::Mat pixels = std::move(image.pixels);
  const Channels channels = options.channels.value_or(Channels::rgb);
  const bool picks = !options.bands.empty();
  if (!picks && channels != Channels::all && pixels.channels() % 2 == 0) {
    const int full = pixels.depth() == CV_8U ? UINT8_MAX : UINT16_MAX;
    if (DrawingCheck check; check.add(pixels)) {
      check.finish(options, full);
    }
    pixels = options.background ? composite(pixels, *options.background, full) : pixels;
  }
  pixels = picks ? pick_bands(pixels, options.bands) : drop_channels(pixels, channels);
  pixels = to_depth(pixels, options.dtype);
  std::optional<double> nodata;
  if (options.nodata) {
    nodata = checked_nodata(*options.nodata, pixels.depth());
  }
  pixels = resize_bands(pixels, cv::Size2d(header.size) / static_cast<double>(image.reduction),
                        target_size(header, options), options.interpolation, nodata);
  pixels = turn_upright(pixels, header.orientation);
  if (!picks && channels == Channels::rgb && pixels.channels() == 1) {
    cv::cvtColor(pixels, pixels, cv::COLOR_GRAY2RGB);
  }
  return whole_image(pixels, header, nodata);
}

/// Checks the size of pixels that are in memory already, and reserves room to convert them.
ImageHeader admit_pixels(const cv::Mat& pixels, const PixelOptions& options,
                         const Reserve& reserve) {
  const ImageHeader header = {pixels.size(), pixels.type(), 1};
  check_pixels(header.size, held_limit(options), kMaxHeldPixels);
  reserve(2 * std::max<std::size_t>(pixels.elemSize(), 3) * area_of(target_size(header, options)));
  return header;
}

PreparedImage prepare_whole_image(const ByteReader& file, const PixelOptions& options,
                                  const Reserve& reserve) {
  DecodedImage image =
      decode_image(bytes_of(read_image_file(file)), [&](const ImageHeader& header) {
        check_pixels(header.size, held_limit(options), kMaxHeldPixels);
        const cv::Size target = target_size(header, options);
        const int type = options.dtype == DType::float32 ? CV_32FC4 : header.type;
        const std::size_t pixel = std::max<std::size_t>(CV_ELEM_SIZE(type), 3);
        reserve(2 * pixel * (area_of(header.size) + area_of(target)));
        // A reduced decode is itself an area filter, and close to OpenCV's down to twice the
        // target.
        const int shrink =
            std::min(header.size.width / target.width, header.size.height / target.height);
        return options.interpolation == ResizeFilter::area && !options.nodata ? shrink / 2 : 1;
      });
  return convert_picture(std::move(image), options);
}

}  // namespace

int depth_of(DType dtype) { return std::ranges::find(kDepths, dtype, &Depth::first)->second; }

DType dtype_of_depth(int depth) { return std::ranges::find(kDepths, depth, &Depth::second)->first; }

PreparedImage prepare_image(const std::shared_ptr<const ByteReader>& file,
                            const PixelOptions& options, const Reserve& reserve) {
  PreparedImage image = looks_like_tiff(bytes_of(read_signature(*file)))
                            ? prepare_tiff(file, options, reserve)
                            : prepare_whole_image(*file, options, reserve);
  image.held_limit = held_limit(options);
  return image;
}

PreparedImage prepare_picture(const cv::Mat& pixels, const PixelOptions& options,
                              const Reserve& reserve) {
  return convert_picture({admit_pixels(pixels, options, reserve), pixels, 1}, options);
}

bool changes_bands(const PixelOptions& options) {
  return options.short_side || options.long_side || options.size || options.channels ||
         options.dtype || !options.bands.empty() || options.nodata || options.max_pixels ||
         options.background;
}

PreparedImage prepare_bands(const cv::Mat& pixels, const PixelOptions& options,
                            const Reserve& reserve) {
  const bool has_levels = pixels.depth() == CV_8U || pixels.depth() == CV_16U;
  if (options.background || options.channels.value_or(Channels::all) != Channels::all) {
    if (!has_levels || pixels.channels() > 4) {
      fail(
          "it has {} of {}, but --channels and --background can convert only ordinary colour or "
          "greyscale images. Select bands with --bands instead",
          counted(pixels.channels(), "band"), name_of(dtype_of_depth(pixels.depth())));
    }
    return prepare_picture(pixels, options, reserve);
  }
  if (!has_levels && options.dtype && options.dtype != DType::float32) {
    fail(
        "it is {}, which has no fixed range for --dtype to scale. Omit --dtype, or pass --dtype "
        "float32",
        name_of(dtype_of_depth(pixels.depth())));
  }
  PixelOptions as_they_are = options;
  as_they_are.channels = Channels::all;
  return prepare_picture(pixels, as_they_are, reserve);
}

}  // namespace dlcache
