// The splits and classes that the folders of a table's images give.
#pragma once

#include <set>

#include "sources/class_plan.hpp"

namespace dlcache {

class ImageFolders {
 public:
  /// This one knows of no folders.
  ImageFolders() = default;

  /// It reads the folder of `--images`, or else the dataset's.
  explicit ImageFolders(const Request& request);

  /// The split or class folder in which this folder lies, or null. Only the usual splits are named.
  [[nodiscard]] const LabelledFolder* around(std::string_view folder) const;

  [[nodiscard]] bool is_in_a_class(const Folder* folder) const;

  /// The split of an image by its folders, or else "train". `place` is what `around` gave for it. A
  /// folder that is called as the image's class is no split.
  [[nodiscard]] static std::string split_of(const LabelledFolder* place, std::string_view key,
                                            std::string_view label);

  [[nodiscard]] const std::vector<LabelledFolder>& all() const { return plan_.folders; }
  [[nodiscard]] const std::set<std::string>& classes() const { return classes_; }

  /// Whether most class folders are called by words. Those such as "3" or "p017" may instead be
  /// shards or patients.
  [[nodiscard]] bool has_named_classes() const;

  /// The remedy that reads the folders and not the tables.
  [[nodiscard]] const Remedy& without_tables() const { return without_tables_; }

 private:
  ClassPlan plan_;
  std::map<std::string, std::size_t, std::less<>> by_path_;
  std::set<std::string> classes_;
  Remedy without_tables_;
};

}  // namespace dlcache
