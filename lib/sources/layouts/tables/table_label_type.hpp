// Decides whether each cell of a column holds a class, several classes or a real value.
#pragma once

#include "sources/layouts/tables/sheet.hpp"

namespace dlcache {

/// How the cells of a label column are parsed.
struct CellType {
  LabelType type = LabelType::single;
  /// This separates the labels for `multi`. It is empty if only lists hold several labels.
  std::string separator;
  /// Whether all labels are numbers, so that "NA" is a missing label and not a class.
  bool numeric = false;
  /// Whether the only classes are -1 and 1. Otherwise -1 stands for no label.
  bool signs = false;
};

/// `cells` are the column's distinct values. Throws Refusal if neither they nor the options decide.
CellType find_cell_type(const SheetColumn& column, std::span<const std::string_view> cells,
                        const SourceOptions& options);

}  // namespace dlcache
