// The conversions from decoded pixels to stored ones, which images, TIFFs and masks share.
#pragma once

#include <span>

#include "decode/prepare.hpp"

namespace dlcache {

/// Converts band numbers from 1 to indices from 0. Throws Error if a number is above `count`.
std::vector<int> band_indices(std::span<const int> bands, int count);

/// Drops what `channels` does not keep. Grey stays one channel even for RGB, to be resized as one.
cv::Mat drop_channels(const cv::Mat& pixels, Channels channels);

/// Converts to `dtype`, if set. Values are scaled between uint8 and uint16, but not for float32.
cv::Mat to_depth(const cv::Mat& pixels, std::optional<DType> dtype);

/// Takes the pixel under each centre. OpenCV's version drifts, and overflows beyond 32,767 pixels.
cv::Mat resize_nearest(const cv::Mat& pixels, cv::Size size);

/// Resizes, taking the nearest sample wherever the filter would touch `nodata` or NaN. `extent` is
/// the image's exact size in `pixels`: after a reduced decode, the last row and column are partial.
cv::Mat resize_bands(const cv::Mat& pixels, cv::Size2d extent, cv::Size size, ResizeFilter filter,
                     std::optional<double> nodata);

/// Applies an EXIF orientation. It may overwrite `pixels`.
cv::Mat turn_upright(const cv::Mat& pixels, int orientation);

}  // namespace dlcache
