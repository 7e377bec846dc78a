// The steps between decoded pixels and stored ones, for pictures, TIFFs and masks alike.
#pragma once

#include <span>

#include "decode/prepare.hpp"

namespace dlcache {

/// From 0. Throws Error if a file with `count` bands lacks one of them.
std::vector<int> band_indices(std::span<const int> bands, int count);

/// Drops what `channels` does not keep of a picture. Grey stays one channel, to be resized as such.
cv::Mat drop_channels(const cv::Mat& pixels, Channels channels);

/// Scales between uint8 and uint16. For float32 the values stay as they are.
cv::Mat to_depth(const cv::Mat& pixels, std::optional<DType> dtype);

/// Takes the pixel under each centre. OpenCV's own drifts, and overflows beyond 32,767 pixels.
cv::Mat resize_nearest(const cv::Mat& pixels, cv::Size size);

/// Where the filter would touch a sample that is `nodata` or NaN, the nearest one is taken instead.
/// `extent` is the picture's size in `pixels`, of which a reduced decode's last are only part.
cv::Mat resize_bands(const cv::Mat& pixels, cv::Size2d extent, cv::Size size, ResizeFilter filter,
                     std::optional<double> nodata);

/// Applies an EXIF orientation, perhaps in place.
cv::Mat turn_upright(const cv::Mat& pixels, int orientation);

}  // namespace dlcache
