// Which of a table's columns are its labels, and which are kept as fields.
#pragma once

#include "sources/layouts/tables/table_folders.hpp"
#include "sources/layouts/tables/table_labels.hpp"
#include "sources/layouts/tables/table_regions.hpp"

namespace dlcache {

struct Roles {
  std::vector<std::size_t> labels;
  std::vector<std::size_t> fields;
  /// Whether they are the labels only because nothing else is left.
  bool by_elimination = false;
  /// As in `Regions`.
  std::string_view regions;
  /// Whether the table's boxes are left out, since it serves to give the classes of class folders.
  bool drops_boxes = false;
};

/// `in_class_folders` says that the tables' images lie in those. It names a column of captions that
/// has no heading, and cuts the boxes from a column of classes with boxes. Throws Refusal if the
/// labels are unclear, or if the table is one of boxes or masks.
Roles choose_roles(Sheet& sheet, std::optional<std::size_t> split, const ImageFolders& folders,
                   bool in_class_folders, const SourceOptions& options);

}  // namespace dlcache
