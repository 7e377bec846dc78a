// CSV as spreadsheets save it: with commas, semicolons or tabs, empty rows, and perhaps a title.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace dlcache {

inline constexpr std::size_t kMaxColumns = 65536;
inline constexpr std::size_t kMaxTitleRows = 20;

struct Row {
  /// Where it starts.
  std::int64_t line = 0;
  char delimiter = ',';
  /// Trimmed. At least one is not empty.
  std::vector<std::string> cells;

  /// Empty past the row's end.
  [[nodiscard]] std::string_view cell(std::size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : std::string_view();
  }

  /// The number of cells, without the empty ones at the end.
  [[nodiscard]] std::size_t width() const;

  /// The columns whose `heading` is one of `names`.
  [[nodiscard]] std::vector<std::size_t> columns(std::span<const char* const> names) const;
};

/// In lower case, and without spaces, underscores or hyphens.
std::string heading(std::string_view cell);

/// Tells a table's first row from a title, and from the same row split at the wrong delimiter.
using IsFirstRow = std::function<bool(const Row&)>;

/// Whether the file's start has such a row.
bool has_table(const Path& path, const IsFirstRow& is_first);

/// Visits the first row and all after it, and returns false if there is none. Throws Error for
/// broken quoting, and puts the file and line before any Error from `visit`.
bool read_table(const Path& path, const IsFirstRow& is_first,
                const std::function<void(const Row&)>& visit);

/// Up to `count` rows from the start of a file's text. Lines that are not valid CSV are left out.
std::vector<Row> first_rows(std::string_view text, char delimiter, std::size_t count);

/// Visits the rows of `text`, which starts on this line of the file. It throws as `read_table`
/// does.
void read_rows(const Path& path, std::string_view text, char delimiter, std::int64_t line,
               const std::function<void(const Row&)>& visit);

}  // namespace dlcache
