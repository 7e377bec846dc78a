// A TableScan says which of a dataset's files are tables that label its images.
#pragma once

#include "sources/layouts/tables/table_shape.hpp"

namespace dlcache {

struct TableScan {
  std::vector<TableShape> tables;
  /// These files were not opened, but have the same name as one of `tables`.
  std::vector<Path> unopened;
  /// These tables of a test split have only paths.
  std::vector<TableShape> test_lists;
  /// These files have a class number on each line, in the order of some folder's images.
  std::vector<Path> number_lists;
  /// These CSV files are named after a split, but are empty.
  std::vector<Path> blank;
};

/// Looks in the folder that `--labels` names, or else in the dataset's. It opens few files.
TableScan scan_tables(const Request& request);

/// Returns patterns such as "img_{}_small.jpg" that turn all the table's first ids into images.
std::vector<Path> patterns_around_ids(const TableShape& shape, const Folder& root);

/// Returns whether the name is that of a competition's sample submission, whose labels are made up.
bool is_submission(const Path& file);

/// Returns the split that a table's name or folder gives, or an empty string.
std::string split_of_table(const Path& file);

/// This is `Layout::find` for the csv layout.
std::vector<Path> find_csv(const Request& request);

}  // namespace dlcache
