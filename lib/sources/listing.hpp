// A source whose samples are listed in memory, as the annotated layouts need.
#pragma once

#include <unordered_set>

#include "sources/source.hpp"

namespace dlcache {

/// What a layout is asked to read. Its paths are absolute.
struct Request {
  /// The folder or file that the user gave.
  Path path;
  /// What the layout's `find` returned, or else what `--labels` names. Never empty for its `read`.
  std::vector<Path> found;
  SourceOptions options;
  Tick tick;
  /// Never null.
  Inventory* inventory = nullptr;

  /// The dataset's folder, outside of which nothing is looked for. It is `path` if that is a
  /// folder. For a label file it is the file's folder, or the one above if that has a name such as
  /// "annotations" or "train".
  [[nodiscard]] Path dataset() const;

  /// What the dataset's folder holds. The first call walks it.
  [[nodiscard]] const Folder& contents() const { return inventory->folder(dataset()); }

  /// Where label files are looked for: the folder that `--labels` names, or else the dataset's.
  [[nodiscard]] const Folder& label_tree() const;
};

class Listing final : public Source {
 public:
  void for_each(const std::function<void(SourceItem)>& visit) const override;

  /// Adds an image, with its path from `root` as its key. The reference lasts until the next call.
  SourceItem& add(const Path& file, std::string split);

  /// Adds something that cannot become a sample, for `--on-error` to decide on.
  void add_problem(const Path& file, std::string problem);

  /// Visits the keys of the images under `folder`, and adds what cannot be listed as a problem.
  void for_each_image(const Path& folder, const Tick& tick,
                      const std::function<void(const std::string&)>& visit);

  /// Tells of `paths`, if there are any, as in "left out 2 mask(s) without an image: ...".
  void notice_paths(std::string_view before, std::span<const Path> paths, std::string_view after);

  /// Says that the reading has taken this file into account, or everything in this folder. A file
  /// that looks like labels and is not explained makes the build refuse. The items' own images and
  /// masks need no call.
  void explain(const Path& path);

  /// Whether `explain` was called for this path or a folder above it.
  [[nodiscard]] bool explains(std::string_view path) const;

  /// Frees what `explain` has kept.
  void forget_explained() { explained_ = {}; }

  /// Makes one sample of an image that is listed in several splits.
  void merge_splits();

  /// Sorts the items, unless `keeps_order`, and counts them.
  void finish();

  Path root;
  std::vector<SourceItem> items;
  bool keeps_order = false;

 private:
  [[nodiscard]] std::string key_of(const Path& file) const;

  std::unordered_set<std::string> explained_;
};

/// Sorts `classes`, and returns the number of each.
std::map<std::string, std::int64_t> sort_classes(std::vector<std::string>& classes,
                                                 ClassOrder order);

}  // namespace dlcache
