// The ways in which a file holds rows: CSV, a list with spaces after the path, or JSON Lines.
#pragma once

#include <optional>

#include "sources/table.hpp"

namespace dlcache {

struct Dialect {
  static constexpr char kList = ' ';
  static constexpr char kJsonLines = '{';
  /// What parts the words after a list's path.
  static constexpr std::string_view kWordGaps = " \t\"";

  /// A CSV's delimiter, or one of the two above.
  char delimiter = ',';
  /// In a list, a path without an image's extension ends at the last space and not at the first.
  bool last_gap = false;
  /// In a list, so many words after the path are each a cell. The rest of the line is one more.
  std::size_t spread = 0;
};

/// Visits the rows from `first_line` on. The cells of JSON Lines are in the order of `keys`, which
/// grows. Throws Error with the file and the line.
void read_dialect(const Path& file, std::string_view text, Dialect dialect, std::int64_t first_line,
                  std::vector<std::string>& keys, const std::function<void(const Row&)>& visit);

/// Up to `count` rows, without those that cannot be read. For JSON Lines, the keys come first, as a
/// row on line 0.
std::vector<Row> sample_dialect(std::string_view text, Dialect dialect, std::size_t count);

/// A .json file's rows, one on each line, if it is a list of flat objects or maps paths to labels.
std::optional<std::string> as_json_lines(const Path& file);

/// The cells of what follows a list's path, with `spread` as in `Dialect`.
std::vector<std::string> list_cells(std::string_view text, std::size_t spread);

/// The runs of characters that are not among `marks`.
std::vector<std::string_view> tokens_of(std::string_view text, std::string_view marks = " \t");

}  // namespace dlcache
