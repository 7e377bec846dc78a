// A Dialect says how a file holds rows: as CSV, a list with spaces after the path, or JSON Lines.
#pragma once

#include <optional>

#include "sources/table.hpp"

namespace dlcache {

struct Dialect {
  static constexpr char kList = ' ';
  static constexpr char kJsonLines = '{';
  /// These characters separate the words after a list's path.
  static constexpr std::string_view kWordGaps = " \t\"";

  /// This is a CSV file's delimiter, or `kList` or `kJsonLines`.
  char delimiter = ',';
  /// Whether a list's path ends at the last space, not the first, if it has no image extension.
  bool last_gap = false;
  /// In a list, this many words after the path are each a cell. The rest of the line is one more.
  std::size_t spread = 0;
};

/// Visits the rows from `first_line` on. For JSON Lines, the cells are in the order of `keys`, and
/// new keys are appended to it. Throws Error, naming the file and the line.
void read_dialect(const Path& file, std::string_view text, Dialect dialect, std::int64_t first_line,
                  std::vector<std::string>& keys, const std::function<void(const Row&)>& visit);

/// Returns up to `count` readable rows. For JSON Lines, a row of the keys comes first, on line 0.
std::vector<Row> sample_dialect(std::string_view text, Dialect dialect, std::size_t count);

/// Converts a .json file that lists flat objects, or maps paths to labels, to JSON Lines.
std::optional<std::string> as_json_lines(const Path& file);

/// Splits the text after a list's path into cells, with `spread` as in `Dialect`.
std::vector<std::string> list_cells(std::string_view text, std::size_t spread);

/// Splits `text` at any of the characters in `marks`, and returns no empty token.
std::vector<std::string_view> tokens_of(std::string_view text, std::string_view marks = " \t");

}  // namespace dlcache
