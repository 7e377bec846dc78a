// What lies around Pascal VOC's XML files: the images, masks that must not pass for them, and the
// lists in ImageSets.
#pragma once

#include <set>

#include "sources/layouts/image_index.hpp"
#include "sources/listing.hpp"

namespace dlcache {

/// The images in `--images` or else the dataset, without masks. It sets the listing's root. `xml`
/// is not empty. Throws Error if there is no image.
ImageIndex index_voc_images(const Request& request, std::span<const Path> xml, Listing& listing);

/// The lists in one folder called ImageSets.
class ImageSets {
 public:
  /// Explains the files that it takes into account. With `--splits` it reads no list.
  ImageSets(const Request& request, const Path& folder, Listing& listing);

  /// Whether the lists decide which images are read.
  [[nodiscard]] bool has_lists() const { return !splits_.empty() || !subsets_.empty(); }

  /// The splits of the image with this `composed` name, which has no extension.
  std::vector<std::string> take(const std::string& name);

  /// Adds a problem for each listed name that was not taken. A test split without any XML file is
  /// no fault: its images are added without boxes.
  void add_missing(ImageIndex& index, Listing& listing) const;

 private:
  void read_subsets(const Folder& lists);

  std::map<std::string, std::vector<std::string>> splits_;
  /// From CVAT's lists with other names than the usual splits'.
  std::map<std::string, std::string> subsets_;
  std::set<std::string> taken_;
};

}  // namespace dlcache
