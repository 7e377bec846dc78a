// Tells COCO's kinds of JSON file apart without parsing them, and chooses those to read.
#pragma once

#include "sources/layouts/label_files.hpp"

namespace dlcache {

/// Returns whether the file has a list of images, and one of annotations or categories. A dangling
/// link or a pipe is judged by its name, so that the reader reports it.
bool looks_like_coco(const Path& path);

/// The COCO files to read. `labelled` has one file for each split.
struct CocoChoice {
  std::vector<LabelFile> labelled;
  /// These only list the images of other splits, as "image_info_test2017.json" does.
  std::vector<LabelFile> unlabelled;
  bool panoptic = false;
};

/// Chooses among the files that were found, and explains the format's side files. Throws Error if
/// none has objects, and Refusal if the choice is unclear or only panoptic files have any.
CocoChoice choose_coco_files(const Request& request, Listing& listing);

}  // namespace dlcache
