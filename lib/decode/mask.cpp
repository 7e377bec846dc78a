#include "decode/mask.hpp"

#include <utility>

#include "decode/convert.hpp"
#include "decode/decoders.hpp"
#include "decode/tiff_image.hpp"

namespace dlcache {
namespace {

bool is_uniform(const cv::Mat& plane) {
  double least = 0;
  double most = 0;
  cv::minMaxLoc(plane, &least, &most);
  return least == most;
}

cv::Mat gray_values(const cv::Mat& pixels) {
  if (pixels.channels() == 1) {
    return pixels;
  }
  std::vector<cv::Mat> planes;
  cv::split(pixels, planes);
  if (planes.size() >= 3 && (cv::norm(planes[0], planes[1], cv::NORM_INF) > 0 ||
                             cv::norm(planes[0], planes[2], cv::NORM_INF) > 0)) {
    fail("it is colour-coded, so it needs a colour table. Give one with --mask-colors");
  }
  if (planes.size() % 2 == 0 && is_uniform(planes[0]) && !is_uniform(planes.back())) {
    fail("only its transparency varies. Save that as a grey image");
  }
  return planes[0];
}

cv::Mat look_up(const cv::Mat& pixels, const ColorTable& colors, std::int64_t top) {
  if (pixels.depth() != CV_8U) {
    fail("it has over 8 bits, and a colour table is for 8-bit colours");
  }
  const int green = pixels.channels() >= 3 ? 1 : 0;
  const int blue = 2 * green;
  cv::Mat values(pixels.size(), CV_16U);
  auto entry = colors.begin();
  for (int y = 0; y < pixels.rows; ++y) {
    for (int x = 0; x < pixels.cols; ++x) {
      const std::uint8_t* pixel = pixels.ptr(y, x);
      const auto color =
          static_cast<std::uint32_t>((pixel[0] << 16) | (pixel[green] << 8) | pixel[blue]);
      entry = entry->first == color ? entry : colors.find(color);
      if (entry == colors.end()) {
        fail("the colour {}, {}, {} at x {}, y {} is not in the colour table", pixel[0],
             pixel[green], pixel[blue], x, top + y);
      }
      values.at<std::uint16_t>(y, x) = entry->second;
    }
  }
  return values;
}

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
    fail("it has the value {}, but a mask holds whole numbers that fit {}",
         cv::Mat_<double>(values(cv::Rect(at, cv::Size(1, 1))))(0), name_of(dtype));
  }
  return cast;
}

void check_size(cv::Size size, cv::Size image, bool fits) {
  if (!fits) {
    fail("it is {}x{}, but its image is {}x{}", size.width, size.height, image.width, image.height);
  }
}

/// A mask file's values in its own frame.
struct OpenMask {
  cv::Size size;
  int orientation = 1;
  MaskRows read;
};

MaskRows rows_of(const cv::Mat& values) {
  return [values](Slice rows) {
    return values.rowRange(static_cast<int>(rows.start), static_cast<int>(rows.stop));
  };
}

OpenMask open_tiff(File file, bool in_pieces, const ColorTable& colors) {
  const auto opened = [](const TiffHeader& header, MaskRows read) {
    if (header.lossy) {
      fail("it is compressed as JPEG, which changes its values. Save it with deflate or LZW");
    }
    return OpenMask{header.size, header.orientation, std::move(read)};
  };
  if (!colors.empty()) {
    PixelOptions options;
    options.channels = Channels::rgb;
    const auto tiff = std::make_shared<TiffImage>(std::move(file), options);
    return opened(tiff->header(), [tiff, &colors](Slice rows) {
      return look_up(tiff->read(rows).reshape(3), colors, rows.start);
    });
  }
  const auto tiff = std::make_shared<TiffSamples>(std::move(file));
  std::vector<int> bands = tiff->header().data_bands;
  if (bands.size() != 1 && bands.size() != 3) {
    fail("it has {} bands, and a mask has one", bands.size());
  }
  // A piece cannot tell whether only the transparency varies.
  if (!in_pieces && std::cmp_greater(tiff->header().bands - 1, bands.back())) {
    bands.push_back(tiff->header().bands - 1);
  }
  tiff->select(bands);
  return opened(tiff->header(), [tiff, count = static_cast<int>(bands.size())](Slice rows) {
    return gray_values(tiff->read(rows).reshape(count));
  });
}

OpenMask open_picture(Bytes file, const OnHeader& on_header, const ColorTable& colors) {
  const bool png = text_of(file).starts_with("\x89PNG");
  if (!png && !text_of(file).starts_with("BM")) {
    fail("a mask must be a PNG, a TIFF or a BMP, whose values are exact");
  }
  const DecodedImage mask =
      png && colors.empty() ? decode_png_indices(file, on_header) : decode_image(file, on_header);
  return {mask.header.size, mask.header.orientation,
          rows_of(colors.empty() ? gray_values(mask.pixels) : look_up(mask.pixels, colors, 0))};
}

}  // namespace

DType dtype_of_mask(const Path& path) {
  constexpr std::size_t kPngDepthAt = 24;
  const File file = File::open_regular(path);
  const std::string start = read_signature(file);
  if (looks_like_tiff(bytes_of(start))) {
    return dtype_of_depth(std::min(read_tiff_header(file, TiffFile(file)).depth, CV_32S));
  }
  const bool deep =
      start.starts_with("\x89PNG") && start.size() > kPngDepthAt && start[kPngDepthAt] == 16;
  return deep ? DType::uint16 : DType::uint8;
}

MaskRows open_mask(const Path& path, const PreparedImage& image, const ColorTable& colors,
                   DType dtype) {
  const cv::Size original = image.original_size;
  const auto check_whole = [&](cv::Size size) {
    check_size(size, original,
               size == original || size == cv::Size(original.height, original.width));
    if (std::int64_t{size.width} * size.height > image.held_limit) {
      fail("a mask of over {} pixels must be an upright TIFF of its image's size",
           image.held_limit);
    }
    return 1;
  };
  File file = File::open_regular(path);
  const OpenMask mask =
      looks_like_tiff(bytes_of(read_signature(file)))
          ? open_tiff(std::move(file), image.is_scene(), colors)
          : open_picture(
                bytes_of(read_image_file(file)),
                [&](const ImageHeader& header) { return check_whole(header.size); }, colors);
  if (image.is_scene() && mask.orientation == 1) {
    check_size(mask.size, original, mask.size == original);
    return [read = mask.read, dtype](Slice rows) { return to_dtype(read(rows), dtype); };
  }
  check_whole(mask.size);
  cv::Mat values = turn_upright(mask.read({0, mask.size.height}), mask.orientation);
  if (values.size() != original) {
    check_size(values.size(), original, image.orientation >= 5);
    values = turn_upright(values, image.orientation);
  }
  if (values.size() != image.size) {
    values = resize_nearest(values, image.size);
  }
  return rows_of(to_dtype(values, dtype));
}

}  // namespace dlcache
