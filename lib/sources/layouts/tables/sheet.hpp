// The rows of all of a dataset's tables, by column. Columns of one heading are joined.
#pragma once

#include "sources/layouts/tables/table_shape.hpp"

namespace dlcache {

class SheetColumn {
 public:
  /// Empty for a row that has no such cell.
  std::string_view operator[](std::size_t row) const {
    if (row >= ends_.size()) {
      return {};
    }
    const std::size_t start = row == 0 ? 0 : ends_[row - 1];
    return std::string_view(text_).substr(start, ends_[row] - start);
  }

  /// Rows are set in their order.
  void set(std::size_t row, std::string_view cell);

  /// The rows up to the last that has a cell.
  [[nodiscard]] std::size_t size() const { return ends_.size(); }
  [[nodiscard]] bool is_empty() const { return text_.empty(); }

  /// The first cells that are not empty, for judging what the column holds.
  [[nodiscard]] std::vector<std::string_view> sample() const;

  /// How an option and a message name it: by its heading, or else by its number.
  [[nodiscard]] std::string name() const;

  std::string heading;
  /// Its place in the first table that has it, from 1, and that table's form.
  std::size_t number = 0;
  char delimiter = ',';
  bool has_header = false;

 private:
  std::string text_;
  std::vector<std::uint32_t> ends_;
};

struct SheetTable {
  Path file;
  /// What the file's name or folder gives, or empty.
  std::string split;
  /// Its rows in the sheet.
  std::size_t begin = 0;
  std::size_t end = 0;
  /// For each of the sheet's columns that it has, the place in its own rows, from 0.
  std::map<std::size_t, std::size_t> places;
  /// The rows that end early, each with its number of cells.
  std::vector<std::pair<std::size_t, std::size_t>> short_rows;
};

struct Sheet {
  /// Reads a whole table, which must have a `path`. Throws Error if it has no rows or is broken.
  void add(const TableShape& shape, const Tick& tick);

  [[nodiscard]] std::size_t size() const { return lines.size(); }
  [[nodiscard]] const SheetTable& table_of(std::size_t row) const;

  /// Such as `"train.csv", line 3: text`.
  [[nodiscard]] std::string at_row(std::size_t row, std::string_view text) const;

  /// Gives the row a problem, unless it has one.
  void complain(std::size_t row, std::string_view problem);

  /// The column with this heading or number. Throws Error, naming `flag`, if there is none.
  [[nodiscard]] std::size_t find(std::string_view name, std::string_view flag) const;
  [[nodiscard]] std::optional<std::size_t> try_find(std::string_view name) const;

  /// The tables' names, for a message.
  [[nodiscard]] std::string names() const;

  std::vector<SheetTable> tables;
  SheetColumn paths;
  /// The others.
  std::vector<SheetColumn> columns;
  std::vector<std::int64_t> lines;
  /// Why a row cannot become a sample.
  std::map<std::size_t, std::string> problems;
};

}  // namespace dlcache
