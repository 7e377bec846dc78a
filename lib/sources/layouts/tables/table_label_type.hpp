// Whether one column holds a class, several classes or a real value in each cell.
#pragma once

#include "sources/layouts/tables/sheet.hpp"

namespace dlcache {

struct CellType {
  LabelType type = LabelType::single;
  /// For `multi`. It is empty if only lists hold several labels.
  std::string separator;
  /// Whether all labels are numbers, so that "NA" is none and not a name.
  bool numeric = false;
  /// Whether the only classes are -1 and 1. Otherwise -1 stands for no label.
  bool signs = false;
};

/// `cells` are the column's different cells. Throws Refusal if neither they nor the options decide.
CellType find_cell_type(const SheetColumn& column, std::span<const std::string_view> cells,
                        const SourceOptions& options);

}  // namespace dlcache
