// Shows a sample's labels. Each function takes a batch of one, and the dataset that it came from.
#pragma once

#include <opencv2/core.hpp>

#include "dlcache/loader.hpp"

namespace dlcache::cli {

/// Renders dense fields, masks, polygons, boxes, class names and visible keypoints on `tile`, which
/// is an RGB copy, at any scale, of an image of the size `frame`.
void render_labels(cv::Mat& tile, cv::Size frame, const Batch& sample, const Dataset& dataset);

/// Returns the sample's class, or the class weights of a mixed sample, or "" if it has no class.
std::string describe_class(const Batch& sample, const Dataset& dataset);

}  // namespace dlcache::cli
