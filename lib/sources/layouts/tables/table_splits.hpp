// A table's column of splits.
#pragma once

#include "sources/layouts/tables/sheet.hpp"

namespace dlcache {

/// Whether it has the paths, a column headed "split" or the like, and nothing else.
bool gives_only_splits(const TableShape& shape);

/// The one that `--split-column` names, or that its heading or its values give away. Throws Refusal
/// if there are several.
std::optional<std::size_t> find_split_column(const Sheet& sheet, bool in_class_folders,
                                             const SourceOptions& options);

/// For each row, the split that it or its file gives, or an empty one. A row whose split is
/// mistyped gets a problem.
std::vector<std::string> read_splits(Sheet& sheet, std::optional<std::size_t> column);

}  // namespace dlcache
