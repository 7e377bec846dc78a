#include "sources/table.hpp"

#include <algorithm>
#include <optional>

#include "base/errors.hpp"
#include "sources/paths.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

constexpr const char* kBrokenQuoting = "a quotation mark is out of place, or is never closed";

/// Gives one row at a time, with the line where it starts. Quoting is RFC 4180's, except
/// that a cell without quotation marks at its start may have them inside, as Python allows.
class RowReader {
 public:
  RowReader(std::string_view text, char delimiter, std::int64_t first_line = 1)
      : rest_(text), line_(first_line) {
    row_.delimiter = delimiter;
  }

  [[nodiscard]] const Row& row() const { return row_; }

  /// Moves to the next row that is not empty. False at the end.
  bool next() {
    while (!rest_.empty()) {
      read_row();
      if (row_.width() > 0) {
        return true;
      }
    }
    return false;
  }

 private:
  void read_row() {
    row_.cells.clear();
    row_.line = line_;
    do {
      if (row_.cells.size() == kMaxColumns) {
        fail("the row has more than {} cells", kMaxColumns);
      }
      skip_spaces();
      row_.cells.emplace_back(take('"') ? trimmed(take_quoted()) : trimmed(take_plain()));
    } while (take(row_.delimiter));
    if (!rest_.empty() && rest_.front() != '\n' && rest_.front() != '\r') {
      throw Error(kBrokenQuoting);
    }
    take_line(rest_);
    ++line_;
  }

  bool take(char wanted) {
    const bool found = rest_.starts_with(wanted);
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  std::string_view take_plain() {
    const auto* end = std::ranges::find_if(
        rest_, [&](char c) { return c == row_.delimiter || c == '\n' || c == '\r'; });
    const std::string_view cell(rest_.begin(), end);
    rest_.remove_prefix(cell.size());
    return cell;
  }

  /// From after the opening quotation mark.
  std::string take_quoted() {
    std::string cell;
    do {
      const std::size_t end = rest_.find('"');
      if (end == std::string_view::npos) {
        throw Error(kBrokenQuoting);
      }
      cell += rest_.substr(0, end + 1);
      rest_.remove_prefix(end + 1);
    } while (take('"'));
    std::string_view lines = cell;
    while (!take_line(lines).ends_with('"')) {
      ++line_;
    }
    skip_spaces();
    cell.pop_back();
    return cell;
  }

  std::string_view rest_;
  Row row_;
  /// Where `rest_` starts.
  std::int64_t line_;
};

/// Drops the lines before it from `text`. They need not be valid CSV.
std::optional<Row> find_first_row(std::string_view& text, const IsFirstRow& is_first) {
  std::size_t titles = 0;
  for (int line = 1; titles <= kMaxTitleRows && !text.empty(); ++line) {
    std::string_view rest = text;
    const std::string_view candidate = take_line(rest);
    for (const char delimiter : {'\t', ';', ','}) {
      try {
        RowReader reader(text.substr(0, trimmed(candidate).empty() ? 0 : text.size()), delimiter);
        if (reader.next() && reader.row().line == 1 && is_first(reader.row())) {
          return Row{line, delimiter, {}};
        }
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): not a row with this delimiter.
      }
    }
    titles += trimmed(candidate).empty() ? 0 : 1;
    text = rest;
  }
  return std::nullopt;
}

}  // namespace

std::size_t Row::width() const {
  std::size_t count = cells.size();
  while (count > 0 && cells[count - 1].empty()) {
    --count;
  }
  return count;
}

std::vector<std::size_t> Row::columns(std::span<const char* const> names) const {
  std::vector<std::size_t> found;
  for (std::size_t column = 0; column < cells.size(); ++column) {
    if (is_among(names, heading(cells[column]))) {
      found.push_back(column);
    }
  }
  return found;
}

std::string heading(std::string_view cell) {
  std::string name = lower_case(std::string(cell));
  std::erase_if(name,
                [](char c) { return c == ' ' || c == '_' || c == '-' || c == '\n' || c == '\r'; });
  return name;
}

bool has_table(const Path& path, const IsFirstRow& is_first) {
  const std::string start = read_start(path);
  std::string_view text = start;
  return find_first_row(text, is_first).has_value();
}

bool read_table(const Path& path, const IsFirstRow& is_first,
                const std::function<void(const Row&)>& visit) {
  const std::string whole = read_text(path, kMaxListFileBytes);
  std::string_view text = whole;
  const std::optional<Row> first = find_first_row(text, is_first);
  if (!first) {
    return false;
  }
  read_rows(path, text, first->delimiter, first->line, visit);
  return true;
}

std::vector<Row> first_rows(std::string_view text, char delimiter, std::size_t count) {
  std::vector<Row> rows;
  std::int64_t line = 1;
  for (std::size_t broken = 0; broken <= kMaxTitleRows; ++broken) {
    RowReader reader(text, delimiter, line);
    try {
      while (rows.size() < count && reader.next()) {
        rows.push_back(reader.row());
      }
      break;
    } catch (const Error&) {
      for (; line <= reader.row().line; ++line) {
        take_line(text);
      }
    }
  }
  return rows;
}

void read_rows(const Path& path, std::string_view text, char delimiter, std::int64_t line,
               const std::function<void(const Row&)>& visit) {
  RowReader reader(text, delimiter, line);
  try {
    while (reader.next()) {
      visit(reader.row());
    }
  } catch (const Error& error) {
    fail_at(path, reader.row().line, error.what());
  }
}

}  // namespace dlcache
