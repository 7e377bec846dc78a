// Chooses which of the tables that were found are read together.
#pragma once

#include "sources/layouts/tables/table_folders.hpp"
#include "sources/layouts/tables/table_shape.hpp"

namespace dlcache {

/// The tables of one dataset, and the class folders of their images.
struct ChosenTables {
  /// Each table has a `path` column. Those of the training split come first.
  std::vector<TableShape> tables;
  ImageFolders folders;
  /// This is a separate table that gives the splits of their rows.
  std::optional<TableShape> splits;
};

/// Also explains the files that the chosen tables make redundant. Throws Error for a table that
/// does not label images, and Refusal if the tables do not belong to one dataset.
ChosenTables choose_tables(const Request& request, Listing& listing);

/// Throws Refusal, with a remedy for each of the tables that cannot be read together.
[[noreturn]] void refuse_rival_tables(const Request& request, const Path& one, const Path& other);

}  // namespace dlcache
