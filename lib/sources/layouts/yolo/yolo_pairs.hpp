// Which text files are YOLO labels, and which images they belong to, by their rows and names alone.
#pragma once

#include <unordered_map>

#include "sources/listing.hpp"

namespace dlcache {

/// Visits `root` and the folders below it, except those that a trainer has written its results to.
/// `visit_output` is given those.
void for_each_data_folder(const Folder& root, const std::function<void(const Folder&)>& visit,
                          const std::function<void(const Folder&)>& visit_output = {});

/// Some folders of YOLO rows that are named after images. It opens a bounded number of files.
std::vector<Path> find_yolo_folders(const Request& request);

struct YoloPair {
  std::string image;
  /// Empty for a background.
  std::string labels;
};

/// Every image of the folders that have labels. The images are those of `--images`, or else those
/// in `root`. Throws Refusal if a label file fits two images, or an image two label files.
std::vector<YoloPair> pair_yolo_files(const Request& request, const Folder& labels,
                                      const Path& root);

/// `labels` has the label file of each image that has one. An item without one gets that of a
/// paired image that has the same name and the same bytes.
void share_with_copies(std::span<const YoloPair> pairs, std::span<const SourceItem> items,
                       std::unordered_map<std::string, std::string>& labels);

}  // namespace dlcache
