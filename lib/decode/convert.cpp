#include "decode/convert.hpp"

#include <algorithm>
#include <cstring>
#include <opencv2/imgproc.hpp>

#include "decode/area_resize.hpp"
#include "decode/nodata.hpp"

namespace dlcache {
namespace {

/// With Pillow's weights and rounding.
template <typename T>
cv::Mat to_gray(const cv::Mat& colour) {
  cv::Mat gray(colour.size(), colour.depth());
  const auto channels = static_cast<std::size_t>(colour.channels());
  const T* in = colour.ptr<T>();
  T* out = gray.ptr<T>();
  for (std::size_t i = 0, count = colour.total(); i < count; ++i, in += channels) {
    out[i] =
        static_cast<T>(((in[0] * 19595U) + (in[1] * 38470U) + (in[2] * 7471U) + 32768U) >> 16U);
  }
  return gray;
}

cv::Mat resize(const cv::Mat& pixels, cv::Size2d extent, cv::Size size, ResizeFilter filter) {
  if (pixels.size() == size) {
    return pixels;
  }
  if (filter == ResizeFilter::nearest_exact) {
    return resize_nearest(pixels, size);
  }
  // If either axis grows, OpenCV's area filter is blocky along it and does not average the other.
  const cv::Size shrunk(std::min(size.width, pixels.cols), std::min(size.height, pixels.rows));
  if (filter == ResizeFilter::area && shrunk != size) {
    return resize(resize(pixels, extent, shrunk, filter), shrunk, size, ResizeFilter::bilinear);
  }
  if (filter == ResizeFilter::area && pixels.depth() == CV_8U) {
    return resize_area(pixels, extent, size);
  }
  constexpr std::array kResizeFlags = {
      cv::INTER_AREA,
      cv::INTER_LINEAR,
      cv::INTER_CUBIC,
      cv::INTER_LANCZOS4,
  };
  const int flag = kResizeFlags.at(static_cast<std::size_t>(filter));
  cv::Mat resized;
  if (extent == cv::Size2d(pixels.size())) {
    cv::resize(pixels, resized, size, 0, 0, flag);
  } else {
    // OpenCV keeps given factors exact. They are at most a half, so the size still rounds right.
    cv::resize(pixels, resized, {}, size.width / extent.width, size.height / extent.height, flag);
  }
  return resized;
}

}  // namespace

std::vector<int> band_indices(std::span<const int> bands, int count) {
  std::vector<int> indices;
  for (const int band : bands) {
    if (band > count) {
      fail("it has {}, but --bands asks for band {}", counted(count, "band"), band);
    }
    indices.push_back(band - 1);
  }
  return indices;
}

cv::Mat drop_channels(const cv::Mat& pixels, Channels channels) {
  cv::Mat kept = pixels;
  if (channels == Channels::all) {
    return kept;
  }
  if (pixels.channels() == 2) {
    cv::extractChannel(pixels, kept, 0);
  } else if (channels == Channels::gray && pixels.channels() > 1) {
    kept = pixels.depth() == CV_8U ? to_gray<std::uint8_t>(pixels) : to_gray<std::uint16_t>(pixels);
  } else if (pixels.channels() == 4) {
    cv::cvtColor(pixels, kept, cv::COLOR_RGBA2RGB);
  }
  return kept;
}

cv::Mat to_depth(const cv::Mat& pixels, std::optional<DType> dtype) {
  cv::Mat cast = pixels;
  if (dtype == DType::uint8 && pixels.depth() != CV_8U) {
    pixels.convertTo(cast, CV_8U, 1.0 / 256, -255.0 / 512);  // The high byte.
  } else if (dtype == DType::uint16 && pixels.depth() != CV_16U) {
    pixels.convertTo(cast, CV_16U, 257);
  } else if (dtype == DType::float32 && pixels.depth() != CV_32F) {
    pixels.convertTo(cast, CV_32F);
  }
  return cast;
}

cv::Mat resize_nearest(const cv::Mat& pixels, cv::Size size) {
  const auto under = [](std::int64_t index, std::int64_t from, std::int64_t to) {
    return static_cast<int>(((2 * index) + 1) * from / (2 * to));
  };
  cv::Mat resized(size, pixels.type());
  for (int y = 0; y < size.height; ++y) {
    const int row = under(y, pixels.rows, size.height);
    for (int x = 0; x < size.width; ++x) {
      std::memcpy(resized.ptr(y, x), pixels.ptr(row, under(x, pixels.cols, size.width)),
                  pixels.elemSize());
    }
  }
  return resized;
}

cv::Mat resize_bands(const cv::Mat& pixels, cv::Size2d extent, cv::Size size, ResizeFilter filter,
                     std::optional<double> nodata) {
  const bool has_gaps = nodata || pixels.depth() == CV_32F;
  // OpenCV's area filter stops at four channels.
  if (pixels.size() == size || (!has_gaps && pixels.channels() <= 4)) {
    return resize(pixels, extent, size, filter);
  }
  std::vector<cv::Mat> planes;
  cv::split(pixels, planes);
  for (cv::Mat& plane : planes) {
    cv::Mat values;
    plane.convertTo(values, CV_32F);
    if (nodata) {
      values.setTo(NAN, find_nodata(plane, *nodata));
    }
    values = resize(values, extent, size, filter);
    const cv::Mat nearest = resize_nearest(plane, size);
    values.convertTo(plane, plane.depth());
    nearest.copyTo(plane, find_nodata(values, NAN));
  }
  cv::Mat resized;
  cv::merge(planes, resized);
  return resized;
}

cv::Mat turn_upright(const cv::Mat& pixels, int orientation) {
  cv::Mat turned;
  if (orientation >= 5) {
    cv::transpose(pixels, turned);
  } else {
    turned = pixels;
  }
  // Within each group of four: as it is, mirrored, turned halfway round, upside down.
  constexpr std::array kFlipCodes = {1, -1, 0};
  if (const auto flip = static_cast<std::size_t>(orientation - 1) % 4; flip != 0) {
    cv::flip(turned, turned, kFlipCodes.at(flip - 1));
  }
  return turned;
}

}  // namespace dlcache
