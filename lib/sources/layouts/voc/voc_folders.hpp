// Finds the images of Pascal VOC's XML files, tells them from masks, and reads the split lists.
#pragma once

#include <set>

#include "sources/layouts/image_index.hpp"
#include "sources/listing.hpp"

namespace dlcache {

/// Indexes the images in `--images` or else in the dataset, without masks, and sets the listing's
/// root. `xml` must not be empty. Throws Error if there is no image.
ImageIndex index_voc_images(const Request& request, std::span<const Path> xml, Listing& listing);

/// The split lists in one folder called ImageSets.
class ImageSets {
 public:
  /// Explains the files that it takes into account. With `--splits` it reads no list.
  ImageSets(const Request& request, const Path& folder, Listing& listing);

  /// Returns whether there are lists, which then decide which images are read.
  [[nodiscard]] bool has_lists() const { return !splits_.empty() || !subsets_.empty(); }

  /// Returns the splits of an image and marks it as taken. `name` is `composed`, without extension.
  std::vector<std::string> take(const std::string& name);

  /// Adds a problem for each listed name that was not taken. A test split without any XML file is
  /// no fault: its images are added without boxes.
  void add_missing(ImageIndex& index, Listing& listing) const;

 private:
  void read_subsets(const Folder& lists);

  std::map<std::string, std::vector<std::string>> splits_;
  /// This maps images to CVAT's subsets whose names are not those of usual splits.
  std::map<std::string, std::string> subsets_;
  std::set<std::string> taken_;
};

}  // namespace dlcache
