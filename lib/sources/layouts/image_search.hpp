// Finds the images that tables, lists and JSON files name.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sources/listing.hpp"

namespace dlcache {

/// The reference to an image in one row of a label file.
struct ImageName {
  /// This is as the row wrote it: a path on this machine or another, a file's name, or an id
  /// without an extension. An empty one finds nothing.
  std::string path;
  /// This is the split that the row or its file gives, or is empty.
  std::string split;
  /// This is the row's class, or is empty. It chooses among images of one name in class folders.
  std::string label;
};

/// A label file and the images that its rows name.
struct NamedImages {
  Path file;
  std::vector<ImageName> names;
};

/// The image found for one row. If there is a `problem`, `file` is where the image was expected.
struct FoundImage {
  std::string file;
  std::string problem;
};

/// Returns an image for each name of each list, sets the listing's root, and tells the user which
/// folders are read. All of a dataset's lists must be given at once.
///
/// It looks in `--images`, or else in the dataset's folder. A name gives the image that shares the
/// longest tail of its path. Among several, the row's split and class and the label file's place
/// decide. Throws Refusal if they do not, or if none of a list's images is there.
std::vector<std::vector<FoundImage>> find_images(const Request& request,
                                                 std::span<const NamedImages> lists,
                                                 Listing& listing);

}  // namespace dlcache
