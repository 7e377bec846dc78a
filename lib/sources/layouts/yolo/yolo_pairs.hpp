// Finds the text files that are YOLO labels, and their images, by their rows and names alone.
#pragma once

#include <unordered_map>

#include "sources/listing.hpp"

namespace dlcache {

/// Visits `root` and the folders below it, except a trainer's results, which go to `visit_output`.
void for_each_data_folder(const Folder& root, const std::function<void(const Folder&)>& visit,
                          const std::function<void(const Folder&)>& visit_output = {});

/// Returns a few folders of YOLO labels named after images. It opens a bounded number of files.
std::vector<Path> find_yolo_folders(const Request& request);

/// An image and its label file. `labels` is empty for a background image.
struct YoloPair {
  std::string image;
  std::string labels;
};

/// Returns a pair for every image in a labelled folder of `--images`, or else of `root`. Throws
/// Refusal if a label file fits two images, or an image fits two label files.
std::vector<YoloPair> pair_yolo_files(const Request& request, const Folder& labels,
                                      const Path& root);

/// Adds to `labels`, which maps images to label files. An item without a label file gets that of a
/// paired image with the same name and the same bytes.
void share_with_copies(std::span<const YoloPair> pairs, std::span<const SourceItem> items,
                       std::unordered_map<std::string, std::string>& labels);

}  // namespace dlcache
