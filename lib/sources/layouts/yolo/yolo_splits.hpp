// Chooses a data.yaml or an obj.data, and lists the images that it names.
#pragma once

#include "sources/layouts/yolo/yolo_config.hpp"

namespace dlcache {

/// Returns the one of `files` that describes the dataset best, or nothing if there are none. Throws
/// Refusal if they describe several datasets.
std::optional<YoloConfig> choose_yolo_config(const std::vector<Path>& files,
                                             const Request& request);

/// Adds the images of the entries that were found, with a notice for each split that has none.
void add_yolo_images(const YoloConfig& config, const Request& request, Listing& listing);

}  // namespace dlcache
