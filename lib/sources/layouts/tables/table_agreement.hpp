// Checks that a table's labels agree with each other and with the class folders.
#pragma once

#include "sources/layouts/tables/table_roles.hpp"

namespace dlcache {

/// The state of reading a dataset's tables. The listing has an item for each of `labels.rows`.
struct TableReading {
  const Request* request = nullptr;
  Listing* listing = nullptr;
  ImageFolders folders;
  Sheet sheet;
  Roles roles;
  TableLabels labels;
  /// For each row, this is the split or class folder of its image, or null.
  std::vector<const LabelledFolder*> places;
};

/// Throws Refusal if an image's rows disagree. With `--label-type multi` it merges their classes
/// instead. Returns for each row whether merging has made it redundant.
std::vector<bool> check_repeats(TableReading& reading);

/// Checks the labels against the class folders, takes them from there if the tables have none, and
/// adds the images of the splits that no table covers.
void join_folders(TableReading& reading);

}  // namespace dlcache
