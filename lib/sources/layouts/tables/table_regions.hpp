// Regions are the columns that describe parts of an image. They must never be taken for its class.
#pragma once

#include <set>

#include "sources/layouts/tables/sheet.hpp"

namespace dlcache {

struct Regions {
  /// The kind is "boxes", "run-length masks" or "boxes or shapes". It is empty if there are none.
  std::string_view kind;
  std::set<std::size_t> columns;
  /// Whether they were recognised by headings such as "xmin".
  bool by_headings = false;
  /// This column gives each image a known class beside its boxes, as in ImageNet's tables.
  std::optional<std::size_t> classes;
};

/// `known` are the names of the dataset's class folders.
Regions find_regions(const TableShape& shape, const std::set<std::string>& known);
Regions find_regions(const Sheet& sheet, const std::set<std::string>& known);

/// Returns the class in a cell such as "n01 1 1 9 9 n01 5 5 8 8", if all its boxes have the same
/// one. Any other cell is returned whole.
std::string_view class_of_boxes(std::string_view cell);

}  // namespace dlcache
