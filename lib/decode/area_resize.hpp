// Shrinks 8-bit images by averaging, with dlcache's own kernels.
#pragma once

#include <opencv2/core.hpp>

namespace dlcache {

/// Each result pixel is the mean of the area that it covers, which is within one level of OpenCV's
/// INTER_AREA. The result covers `extent` of the uint8 `pixels`, and may be no larger than that.
cv::Mat resize_area(const cv::Mat& pixels, cv::Size2d extent, cv::Size size);

}  // namespace dlcache
