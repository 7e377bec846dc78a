#include "sources/layouts/tables/list_columns.hpp"

#include <algorithm>
#include <set>

#include "sources/splits.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

std::vector<std::string_view> words_in(const Row& row) {
  return tokens_of(row.cell(1), Dialect::kWordGaps);
}

/// How many words each row has, if all have as many, and all but the first are numbers or splits.
/// Otherwise 0.
std::size_t count_columns(const TableShape& shape) {
  const std::size_t count = words_in(shape.rows[0]).size();
  const auto fits = [](auto word) { return to_number(word) || usual_split(std::string(word)); };
  // "freight train" is one name.
  bool only_trains = shape.is_whole && !shape.has_header;
  for (const Row& row : shape.rows) {
    const auto words = words_in(row);
    if (count < 2 || words.size() != count ||
        !std::ranges::all_of(std::span(words).subspan(1), fits)) {
      return 0;
    }
    only_trains = only_trains && words.back() == "train";
  }
  return only_trains ? 0 : count;
}

/// Whether the rows are such as "0 cat" and "1 traffic light", where each name has its own number.
/// "5 euro" and "10 euro" are names, and "3 7 unsure" is no number and its name.
bool has_numbered_names(const TableShape& shape) {
  std::set<std::string> numbers;
  std::set<std::string> names;
  std::set<std::vector<std::string>> pairs;
  for (const Row& row : shape.rows) {
    const std::vector<std::string> cells = list_cells(row.cell(1), 1);
    if (cells.size() != 2 || !to_integer(cells[0]) || to_number(words_in(row)[1])) {
      return false;
    }
    numbers.insert(cells[0]);
    names.insert(cells[1]);
    pairs.insert(cells);
  }
  return numbers.size() == pairs.size() && names.size() == pairs.size();
}

}  // namespace

void spread_list(TableShape& shape) {
  if (shape.rows.empty()) {
    return;
  }
  std::size_t count = shape.dialect.spread = count_columns(shape);
  if (count == 0 && has_numbered_names(shape)) {
    shape.dialect.spread = 1;
    count = 2;
  }
  if (count == 0) {
    return;
  }
  const auto spread = [&](std::vector<std::string>& cells, std::size_t words) {
    const std::string rest = std::move(cells.back());
    cells.pop_back();
    std::ranges::move(list_cells(rest, words), std::back_inserter(cells));
  };
  for (Row& row : shape.rows) {
    spread(row.cells, shape.dialect.spread);
  }
  spread(shape.headings, count + 1);
  shape.first_line = shape.rows[0].line;
  // CelebA and R give the paths no heading.
  if (shape.has_header && shape.headings.size() == count) {
    shape.headings.emplace(shape.headings.begin());
  } else if (shape.headings.size() != count + 1) {
    shape.has_header = false;
    shape.headings.assign(count + 1, "");
  }
}

}  // namespace dlcache
