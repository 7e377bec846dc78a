// A Listing is a source that keeps its samples in memory. A layout's `read` fills it.
#pragma once

#include <unordered_set>

#include "sources/source.hpp"

namespace dlcache {

/// What a layout is asked to read. Its paths are absolute.
struct Request {
  /// This is the folder or file that the user gave.
  Path path;
  /// This is what `find` returned, or else what `--labels` names. It is never empty in `read`.
  std::vector<Path> found;
  SourceOptions options;
  Heartbeat heartbeat;
  /// The inventory is never null, and must outlive the request.
  Inventory* inventory = nullptr;

  /// Returns the dataset's folder, outside which nothing is searched. That is `path` if it is a
  /// folder. For a label file it is the file's folder, or the one above if that has a name such as
  /// "annotations" or "train".
  [[nodiscard]] Path dataset() const;

  /// Returns the contents of the dataset's folder. The first call walks it.
  [[nodiscard]] const Folder& contents() const { return inventory->folder(dataset()); }

  /// Returns the folder to search for label files: the one that `--labels` names, or the dataset's.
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
  void for_each_image(const Path& folder, const Heartbeat& heartbeat,
                      const std::function<void(const std::string&)>& visit);

  /// Adds a notice about `paths`, if there are any, as in "ignored 2 masks without an image".
  /// `noun` is singular. `after` must read correctly for one path and for several.
  void notice_paths(std::string_view before, std::span<const Path> paths, std::string_view noun,
                    std::string_view after = {});

  /// Says that the reading has taken this file into account, or everything in this folder. A file
  /// that looks like labels and is not explained makes the build refuse. The items' own images and
  /// masks need no call.
  void explain(const Path& path);

  /// Returns whether `explain` was called for this path or a folder above it.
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

/// Sorts `classes`, and returns the index of each name.
std::map<std::string, std::int64_t> sort_classes(std::vector<std::string>& classes,
                                                 ClassOrder order);

}  // namespace dlcache
