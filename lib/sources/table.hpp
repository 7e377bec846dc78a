// Reads CSV as spreadsheets save it: with commas, semicolons or tabs, empty rows, or a title.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace dlcache {

inline constexpr std::size_t kMaxColumns = 65536;
inline constexpr std::size_t kMaxTitleRows = 20;

/// One row of a table. Its cells are trimmed, and at least one of them is not empty.
struct Row {
  /// This is the line of the file on which the row starts.
  std::int64_t line = 0;
  char delimiter = ',';
  std::vector<std::string> cells;

  /// Returns an empty cell for a column past the row's end.
  [[nodiscard]] std::string_view cell(std::size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : std::string_view();
  }

  /// Returns the number of cells, without the empty ones at the end.
  [[nodiscard]] std::size_t width() const;

  /// Returns the indices of the cells whose `heading` is one of `names`.
  [[nodiscard]] std::vector<std::size_t> columns(std::span<const char* const> names) const;
};

/// Normalises a heading: returns it in lower case, without spaces, underscores or hyphens.
std::string heading(std::string_view cell);

/// Tells a table's first row from a title, and from the same row split at the wrong delimiter.
using IsFirstRow = std::function<bool(const Row&)>;

/// Returns whether `is_first` accepts a row near the start of the file.
bool has_table(const Path& path, const IsFirstRow& is_first);

/// Visits the first row and all after it, and returns false if there is none. Throws Error for
/// broken quoting, and puts the file and line before any Error from `visit`.
bool read_table(const Path& path, const IsFirstRow& is_first,
                const std::function<void(const Row&)>& visit);

/// Returns up to `count` rows from the start of `text`, skipping lines that are not valid CSV.
std::vector<Row> first_rows(std::string_view text, char delimiter, std::size_t count);

/// Visits the rows of `text`, which starts on this line of the file. It throws like `read_table`.
void read_rows(const Path& path, std::string_view text, char delimiter, std::int64_t line,
               const std::function<void(const Row&)>& visit);

}  // namespace dlcache
