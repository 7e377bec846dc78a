// What the first rows of a file show: its dialect, its header, and the column that names images.
#pragma once

#include "sources/layouts/tables/table_dialect.hpp"
#include "sources/listing.hpp"

namespace dlcache {

/// How well a column's cells name images.
struct PathEvidence {
  /// How many different cells were tried, and how many of them have an image.
  std::size_t names = 0;
  std::size_t hits = 0;
  /// Most cells end in an image's extension.
  bool extensions = false;
  /// Short numbers and plain words may be the names of images by chance.
  bool weak = true;
  /// Where the first image lies, if the images' folder was walked.
  const Folder* folder = nullptr;
};

struct TableShape {
  Path file;
  Dialect dialect;
  bool has_header = false;
  /// One for each column. They are empty without a header.
  std::vector<std::string> headings;
  /// The header's line, or else the first row's.
  std::int64_t first_line = 1;
  /// The first rows below the header.
  std::vector<Row> rows;
  /// Whether those are all of its rows.
  bool is_whole = false;
  /// Whether the file has nothing but spaces and delimiters.
  bool is_blank = false;
  /// Unset if no column could name images.
  std::optional<std::size_t> path;
  PathEvidence evidence;
  /// The other columns that name images, and not the same ones.
  std::vector<std::size_t> rivals;
  /// Whether an image has the file's own name, as with a file of labels for each image.
  bool has_namesake = false;
};

/// Whether a column is the mask's path in a list without a header, which only gives a split.
bool lists_masks(const TableShape& shape);

/// Reads the start of each file, and goes through the images' names once for all of them.
std::vector<TableShape> examine_tables(const Request& request, std::span<const Path> files);

}  // namespace dlcache
