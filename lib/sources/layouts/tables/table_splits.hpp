// Finds and reads a table's column of splits.
#pragma once

#include "sources/layouts/tables/sheet.hpp"

namespace dlcache {

/// Returns whether the table has only the paths and a column with a heading such as "split".
bool gives_only_splits(const TableShape& shape);

/// Returns the column that `--split-column` names, or else one whose heading or values look like
/// splits. Throws Refusal if there are several.
std::optional<std::size_t> find_split_column(const Sheet& sheet, bool in_class_folders,
                                             const SourceOptions& options);

/// Returns the split that each row or its file gives, or an empty string. A row whose split is
/// mistyped gets a problem.
std::vector<std::string> read_splits(Sheet& sheet, std::optional<std::size_t> column);

}  // namespace dlcache
