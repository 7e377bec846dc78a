// A TableShape is what a file's first rows show: its dialect, its header and its column of images.
#pragma once

#include "sources/layouts/tables/table_dialect.hpp"
#include "sources/listing.hpp"

namespace dlcache {

/// How well a column's cells name images.
struct PathEvidence {
  /// These count the distinct cells that were tried, and those of them that name an image.
  std::size_t names = 0;
  std::size_t hits = 0;
  /// Whether most cells end in an image's extension.
  bool extensions = false;
  /// Whether the only hits are short numbers or plain words, which may name images by chance.
  bool weak = true;
  /// This is the folder of the first image, or null if the images' folder was not walked.
  const Folder* folder = nullptr;
};

struct TableShape {
  Path file;
  Dialect dialect;
  bool has_header = false;
  /// There is a heading for each column, unless the header is shorter than the rows. They are empty
  /// strings if there is no header.
  std::vector<std::string> headings;
  /// This is the line of the header, or else of the first row.
  std::int64_t first_line = 1;
  /// These are the first rows below the header.
  std::vector<Row> rows;
  /// Whether `rows` has all of the table's rows.
  bool is_whole = false;
  /// Whether the file has nothing but spaces and delimiters.
  bool is_blank = false;
  /// This is the column that names the images. It is unset if no column could.
  std::optional<std::size_t> path;
  PathEvidence evidence;
  /// These other columns also name images, but different ones.
  std::vector<std::size_t> rivals;
  /// Whether an image has the file's own name, as with a file of labels for each image.
  bool has_namesake = false;

  /// Returns a column's heading, or an empty string if the header ends before that column.
  [[nodiscard]] std::string_view heading_of(std::size_t column) const {
    return column < headings.size() ? std::string_view(headings[column]) : std::string_view();
  }
};

/// Returns whether this is a headerless list of images and their masks, which only gives a split.
bool lists_masks(const TableShape& shape);

/// Reads the start of each file, and goes through the images' names once for all of them.
std::vector<TableShape> examine_tables(const Request& request, std::span<const Path> files);

}  // namespace dlcache
