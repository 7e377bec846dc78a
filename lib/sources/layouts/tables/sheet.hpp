// A Sheet holds the rows of all of a dataset's tables, by column. It joins columns of one heading.
#pragma once

#include "sources/layouts/tables/table_shape.hpp"

namespace dlcache {

/// One column of a sheet. The views that it returns last until it is changed or moved.
class SheetColumn {
 public:
  /// Returns an empty cell for a row that has none in this column.
  std::string_view operator[](std::size_t row) const {
    if (row >= ends_.size()) {
      return {};
    }
    const std::size_t start = row == 0 ? 0 : ends_[row - 1];
    return std::string_view(text_).substr(start, ends_[row] - start);
  }

  /// Rows must be set in increasing order.
  void set(std::size_t row, std::string_view cell);

  /// Returns the number of rows up to the last one that has a cell.
  [[nodiscard]] std::size_t size() const { return ends_.size(); }
  [[nodiscard]] bool is_empty() const { return text_.empty(); }

  /// Returns the first cells that are not missing, for judging what the column holds.
  [[nodiscard]] std::vector<std::string_view> sample() const;

  /// Returns the column's name in options and messages: its heading, or else its number.
  [[nodiscard]] std::string name() const;

  std::string heading;
  /// These are its position (from 1) in the first table that has it, and that table's format.
  std::size_t number = 0;
  char delimiter = ',';
  bool has_header = false;

 private:
  std::string text_;
  std::vector<std::uint32_t> ends_;
};

/// One of the files in a sheet. Its rows there are [begin, end).
struct SheetTable {
  Path file;
  /// This is the split that the file's name or folder gives, or is empty.
  std::string split;
  std::size_t begin = 0;
  std::size_t end = 0;
  /// This maps the index of a column in the sheet to its position (from 0) in this table.
  std::map<std::size_t, std::size_t> places;
  /// These are the rows that end early, each with its number of cells.
  std::vector<std::pair<std::size_t, std::size_t>> short_rows;
};

struct Sheet {
  /// Reads a whole table, which must have a `path`. Throws Error if it has no rows or is broken.
  void add(const TableShape& shape, const Heartbeat& heartbeat);

  [[nodiscard]] std::size_t size() const { return lines.size(); }
  [[nodiscard]] const SheetTable& table_of(std::size_t row) const;

  /// Returns a message such as `"train.csv", line 3: text`.
  [[nodiscard]] std::string at_row(std::size_t row, std::string_view text) const;

  /// Records a problem for the row, unless it has one already.
  void complain(std::size_t row, std::string_view problem);

  /// Returns the column with this heading or number. Throws Error, naming `flag`, if there is none.
  [[nodiscard]] std::size_t find(std::string_view name, std::string_view flag) const;
  [[nodiscard]] std::optional<std::size_t> try_find(std::string_view name) const;

  /// Returns the tables' file names, for a message.
  [[nodiscard]] std::string names() const;

  std::vector<SheetTable> tables;
  SheetColumn paths;
  /// These are all the columns except `paths`.
  std::vector<SheetColumn> columns;
  std::vector<std::int64_t> lines;
  /// This says, by row, why a row cannot become a sample.
  std::map<std::size_t, std::string> problems;
};

}  // namespace dlcache
