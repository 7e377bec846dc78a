// Roles says which of a table's columns are its labels, and which are kept as fields.
#pragma once

#include "sources/layouts/tables/table_folders.hpp"
#include "sources/layouts/tables/table_labels.hpp"
#include "sources/layouts/tables/table_regions.hpp"

namespace dlcache {

struct Roles {
  std::vector<std::size_t> labels;
  std::vector<std::size_t> fields;
  /// Whether the label columns were chosen only because no other column was left.
  bool by_elimination = false;
  /// This is the table's `Regions::kind`.
  std::string_view regions;
  /// Whether the table's boxes are left out, since it only assigns the classes of class folders.
  bool drops_boxes = false;
};

/// `in_class_folders` says whether the images lie in class folders. This changes the sheet: it
/// names a caption column that has no heading, and strips the boxes from a column of classes with
/// boxes. Throws Refusal if the labels are unclear, or if the table holds boxes or masks.
Roles choose_roles(Sheet& sheet, std::optional<std::size_t> split, const ImageFolders& folders,
                   bool in_class_folders, const SourceOptions& options);

}  // namespace dlcache
