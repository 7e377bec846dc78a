// Which of a dataset's files are tables that label its images.
#pragma once

#include "sources/layouts/tables/table_shape.hpp"

namespace dlcache {

struct TableScan {
  std::vector<TableShape> tables;
  /// Files that were not opened, and have the name of one of `tables`.
  std::vector<Path> unopened;
  /// Tables of a test split that have only paths.
  std::vector<TableShape> test_lists;
  /// Files with a class number on each line, in the order of some folder's images.
  std::vector<Path> number_lists;
  /// CSV files that are named after a split and hold nothing.
  std::vector<Path> blank;
};

/// Looks in the folder that `--labels` names, or else in the dataset's. It opens few files.
TableScan scan_tables(const Request& request);

/// Patterns such as "photos/img_{}_small.jpg" that turn all of the table's first ids into images.
std::vector<Path> patterns_around_ids(const TableShape& shape, const Folder& root);

/// Whether its name is that of a competition's sample submission, whose labels are made up.
bool is_submission(const Path& file);

/// The split that a table's name or folder gives, or empty.
std::string split_of_table(const Path& file);

/// The `find` of the layout csv.
std::vector<Path> find_csv(const Request& request);

}  // namespace dlcache
