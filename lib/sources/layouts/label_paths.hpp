// What the path of a label file says about its split and its dataset, and the refusals for files
// that belong to several datasets or label the same images.
#pragma once

#include <set>

#include "sources/listing.hpp"

namespace dlcache {

/// One refusal offers at most this many commands.
inline constexpr std::size_t kMaxChoices = 8;

/// Returns the split that the folders from `top` to `path` name, as "train" and "obj_train_data"
/// do, or an empty string. The deepest such folder counts.
std::string split_of_folder(const Path& path, const Path& top);

/// Gives samples the splits of their folders. A wrapper around all images, such as "test_project",
/// gives none.
class SampleSplits {
 public:
  explicit SampleSplits(const Request& request);

  /// Returns the split that the image's folders give, or else the label file's, or else "train".
  [[nodiscard]] std::string of(const Path& image, const Path& labels) const;

 private:
  Path dataset_;
  /// This is the innermost wrapper, or else the dataset's folder.
  Path wrapper_;
};

/// Returns the dataset's folder, such as "pets" for "pets/train/labels". It is never above `root`.
Path dataset_of(Path folder, const Path& root);

/// Returns the highest folder above `file` that does not hold `other`, or else the file's own.
Path distinct_folder(const Path& file, const Path& other);

/// Returns the path for a message: relative to SOURCE, or whole if it lies elsewhere.
std::string shown_path(const Request& request, const Path& path);

/// Returns the remedy that reads only this label file, or only this folder of them.
Remedy only_labels(const Request& request, const Path& labels);

/// Throws Refusal, with `remedies` and then one for each dataset's folder.
[[noreturn]] void fail_for_datasets(const Request& request, const std::set<Path>& datasets,
                                    std::vector<Remedy> remedies = {});

/// Throws Refusal for two label files, in different folders, that belong to one image.
[[noreturn]] void fail_for_two_label_files(const Request& request, const Path& one,
                                           const Path& other);

/// Adds a notice that the shapes at `places`, such as lines and lone points, are left out because a
/// cache has no field for them. Throws Refusal instead, unless `--format` was given.
void leave_out_shapes(const Request& request, std::span<const std::string> places,
                      Listing& listing);

}  // namespace dlcache
