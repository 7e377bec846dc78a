// ImageFolders knows the splits and classes that the folders of a table's images stand for. It
// points into the request's inventory, which must outlive it.
#pragma once

#include <set>

#include "sources/class_plan.hpp"

namespace dlcache {

class ImageFolders {
 public:
  ImageFolders() = default;

  /// Examines the folder of `--images`, or else the dataset's.
  explicit ImageFolders(const Request& request);

  /// Returns the split or class folder that contains `folder`, or null. Only usual splits count.
  [[nodiscard]] const LabelledFolder* around(std::string_view folder) const;

  [[nodiscard]] bool is_in_a_class(const Folder* folder) const;

  /// Returns an image's split by its folders, or else "train". `place` is what `around` returned
  /// for it. A folder with the name of the image's class is not a split.
  [[nodiscard]] static std::string split_of(const LabelledFolder* place, std::string_view key,
                                            std::string_view label);

  [[nodiscard]] const std::vector<LabelledFolder>& all() const { return plan_.folders; }
  [[nodiscard]] const std::set<std::string>& classes() const { return classes_; }

  /// Returns whether most class folders have words as names. Those such as "3" or "p017" may
  /// instead be shards or patients.
  [[nodiscard]] bool has_named_classes() const;

  /// Returns the remedy that reads the class folders and ignores the tables.
  [[nodiscard]] const Remedy& without_tables() const { return without_tables_; }

 private:
  ClassPlan plan_;
  std::map<std::string, std::size_t, std::less<>> by_path_;
  std::set<std::string> classes_;
  Remedy without_tables_;
};

}  // namespace dlcache
