// Finding the images that tables, lists and JSON files name.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sources/listing.hpp"

namespace dlcache {

/// One row's claim to an image.
struct ImageName {
  /// As it was written: a path of this machine or another, a file's name, or an id without an
  /// extension. An empty one finds nothing.
  std::string path;
  /// The split that the row or its file gives, or empty.
  std::string split;
  /// The row's class, or empty. It decides among images of one name in class folders.
  std::string label;
};

struct NamedImages {
  /// The label file.
  Path file;
  std::vector<ImageName> names;
};

struct FoundImage {
  /// If there is a problem, this is where the image was expected.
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
