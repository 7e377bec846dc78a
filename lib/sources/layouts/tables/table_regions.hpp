// Columns that describe parts of an image. They must never be taken for its class.
#pragma once

#include <set>

#include "sources/layouts/tables/sheet.hpp"

namespace dlcache {

struct Regions {
  /// "boxes", "run-length masks" or "shapes". Empty if the table has none.
  std::string_view kind;
  std::set<std::size_t> columns;
  /// Whether headings such as "xmin" gave them away.
  bool by_headings = false;
  /// A column that gives each image one of the known classes, as those of ImageNet and
  /// Tiny-ImageNet do beside their boxes.
  std::optional<std::size_t> classes;
};

/// `known` are the names of the dataset's class folders.
Regions find_regions(const TableShape& shape, const std::set<std::string>& known);
Regions find_regions(const Sheet& sheet, const std::set<std::string>& known);

/// The class in a cell such as "n01 1 1 9 9 n01 5 5 8 8", if all its boxes have the same one. Any
/// other cell is returned whole.
std::string_view class_of_boxes(std::string_view cell);

}  // namespace dlcache
