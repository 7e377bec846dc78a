// What the layouts with one label file for each image share: finding the folders of such files, and
// the image that each file belongs to.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "sources/layouts/image_index.hpp"
#include "sources/layouts/label_paths.hpp"

namespace dlcache {

/// Up to `count` of the files with this extension in the folder, spread evenly over them.
std::vector<Path> sample_files(const Folder& folder, std::string_view extension, std::size_t count);

/// The name of the image that a label file is called after: "a" for "a.txt" and "a.jpg.txt".
std::string image_name_of(const Path& labels);

/// Ends a reading that took its images from the inventory. It adds the folders that cannot be
/// listed as problems, and tells of images in `--images` that were left out. Throws Refusal if the
/// items belong to several datasets that each have their splits.
void finish_labelled_folders(const Request& request, Listing& listing);

struct NamedImage {
  std::string file;
  /// What its label file is called, `composed` and without an extension.
  std::string name;
};

/// The images that look like masks and are named after one of the photographs. All lie in `root`.
std::unordered_set<std::string> masks_among(std::span<const std::string_view> files,
                                            const Path& root);

/// The images of `--images`, or else those in `root`, by their folders. Masks are left out.
std::map<Path, std::vector<NamedImage>> images_by_folder(const Request& request, const Path& root);

/// Finds the images of label files that may lie anywhere.
class ImagesByName {
 public:
  /// The images must outlive this. Splits are named by the folders below `top`.
  ImagesByName(std::vector<const NamedImage*> images, Path top)
      : images_(std::move(images)), top_(std::move(top)) {}

  /// The image of this name whose folders are most like the label file's, and that is in no other
  /// split. Null if there is none. Throws Refusal if several could be meant.
  const NamedImage* find(const Path& labels, const std::string& name, const Path& filename = {});

 private:
  struct Split {
    std::unordered_map<std::string, std::vector<const NamedImage*>> by_name;
    /// These two have only the images that share their name with another.
    ImageIndex index;
    std::unordered_map<std::string, const NamedImage*> by_key;
  };

  Split& images_for(const std::string& split);
  [[noreturn]] void fail_to_choose(const Path& labels,
                                   std::span<const NamedImage* const> images) const;

  std::vector<const NamedImage*> images_;
  Path top_;
  std::map<std::string, Split> splits_;
};

}  // namespace dlcache
