// Which of the tables that were found are read together.
#pragma once

#include "sources/layouts/tables/table_folders.hpp"
#include "sources/layouts/tables/table_shape.hpp"

namespace dlcache {

struct ChosenTables {
  /// Each has a `path`. Those of the training split come first.
  std::vector<TableShape> tables;
  ImageFolders folders;
  /// A further table, which gives the splits of their rows.
  std::optional<TableShape> splits;
};

/// It explains the files that the chosen tables make redundant. Throws Error for a table that gives
/// no images' labels, and Refusal if the tables are not those of one dataset.
ChosenTables choose_tables(const Request& request, Listing& listing);

/// Throws Refusal, with a remedy for each of the tables that cannot be read together.
[[noreturn]] void refuse_rival_tables(const Request& request, const Path& one, const Path& other);

}  // namespace dlcache
