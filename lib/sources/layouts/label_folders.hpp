// What the layouts with one label file for each image share: finding the folders of such files, and
// the image that each file belongs to.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "sources/layouts/image_index.hpp"
#include "sources/layouts/label_paths.hpp"

namespace dlcache {

/// Returns up to `count` of the folder's files that have this extension, evenly spaced.
std::vector<Path> sample_files(const Folder& folder, std::string_view extension, std::size_t count);

/// Returns the name of the image that a label file is named after: "a" for "a.txt" or "a.jpg.txt".
std::string image_name_of(const Path& labels);

/// Finishes a listing whose images came from the inventory. It adds unlistable folders as problems,
/// and a notice about images in `--images` that were left out. Throws Refusal if the items belong
/// to several datasets that each have their own splits.
void finish_labelled_folders(const Request& request, Listing& listing);

/// An image and the name that its label file would have, `composed` and without an extension.
struct NamedImage {
  std::string file;
  std::string name;
};

/// Returns the files that look like masks and are named after a photograph. All must be in `root`.
std::unordered_set<std::string> masks_among(std::span<const std::string_view> files,
                                            const Path& root);

/// Returns the images of `--images`, or else those in `root`, by folder. Masks are left out.
std::map<Path, std::vector<NamedImage>> images_by_folder(const Request& request, const Path& root);

/// Finds the images of label files that may lie anywhere.
class ImagesByName {
 public:
  /// The images must outlive this. Splits are named by the folders below `top`.
  ImagesByName(std::vector<const NamedImage*> images, Path top)
      : images_(std::move(images)), top_(std::move(top)) {}

  /// Returns the image of this name whose folders are most like the label file's, or null. It
  /// ignores the images of other splits. Throws Refusal if several could be meant.
  const NamedImage* find(const Path& labels, const std::string& name, const Path& filename = {});

 private:
  /// The images that the label files of one split may belong to.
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
