#include "sources/layouts/tables/sheet.hpp"

#include "sources/layouts/tables/table_cells.hpp"
#include "sources/layouts/tables/table_scan.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

/// Rows times columns, since a short row costs as much as a full one.
constexpr std::size_t kMaxCells = 1'000'000'000;
constexpr std::array kTotalWords = {"total", "totals", "sum", "grandtotal"};

/// Adds one table's rows to a sheet.
class TableLoader {
 public:
  TableLoader(const TableShape& shape, Sheet& sheet)
      : shape_(&shape),
        sheet_(&sheet),
        table_(&sheet.tables.emplace_back()),
        headings_(shape.headings),
        path_(shape.path.value_or(0)),
        only_paths_(is_submission(shape.file)) {
    table_->file = shape.file;
    table_->split = split_of_table(shape.file);
    table_->begin = table_->end = sheet.size();
    for (std::size_t i = 0; i < sheet.columns.size(); ++i) {
      by_heading_.emplace(heading(sheet.columns[i].heading), i);
    }
  }

  void load(const Heartbeat& heartbeat) {
    std::optional<std::string> lines = as_json_lines(shape_->file);
    const std::string text = lines ? std::move(*lines) : read_text(shape_->file, kMaxListFileBytes);
    const bool has_header = shape_->has_header && shape_->first_line > 0;
    const Row header{0, ',', headings_};
    read_dialect(shape_->file, text, shape_->dialect, shape_->first_line, headings_,
                 [&](const Row& row) {
                   heartbeat();
                   while (own_.size() < headings_.size()) {
                     add_column(own_.size());
                   }
                   // Tables that were joined into one file repeat their header.
                   if (!has_header || !is_header(row, header)) {
                     add_row(row);
                   }
                 });
    if (table_->begin == table_->end) {
      fail("the table {} has a header but no rows", quote(shape_->file.native()));
    }
  }

 private:
  [[nodiscard]] bool is_header(const Row& row, const Row& header) const {
    return row.cell(path_) == header.cell(path_) &&
           std::ranges::equal(std::span(row.cells).first(row.width()),
                              std::span(header.cells).first(header.width()));
  }

  /// An earlier table's column of the same heading or, without headings, in the same place.
  [[nodiscard]] std::optional<std::size_t> counterpart(std::size_t place) const {
    const std::vector<SheetColumn>& columns = sheet_->columns;
    const std::string text = composed(headings_[place]);
    std::optional<std::size_t> found;
    const auto [first, last] = by_heading_.equal_range(heading(text));
    for (auto same = first; same != last && !text.empty(); ++same) {
      if (!table_->places.contains(same->second) &&
          (!found || columns[same->second].heading == text)) {
        found = same->second;
      }
    }
    if (found || sheet_->tables.size() == 1) {
      return found;
    }
    const auto& earlier = sheet_->tables[0].places;
    const auto is_label = [](const std::string& name) { return label_heading_rank(name) > 1; };
    if (earlier.size() == 1 && headings_.size() == 2) {
      const std::string& other = columns[earlier.begin()->first].heading;
      if (other.empty() || !shape_->has_header || (is_label(other) && is_label(text))) {
        return earlier.begin()->first;
      }
    }
    // The first table's columns are in their order, without its path.
    const std::size_t column = place - (place > path_ ? 1 : 0);
    const bool same_place =
        earlier.contains(column) && earlier.at(column) == place && !table_->places.contains(column);
    return same_place && text.empty() && (!shape_->has_header || columns[column].heading.empty())
               ? std::optional(column)
               : std::nullopt;
  }

  void add_column(std::size_t place) {
    if (place == path_ || only_paths_) {
      own_.emplace_back();
      return;
    }
    std::optional<std::size_t> column = counterpart(place);
    if (!column) {
      if (!is_utf8(headings_[place])) {
        fail("the heading {} is not UTF-8. Save the file as UTF-8", excerpt(headings_[place]));
      }
      column = sheet_->columns.size();
      SheetColumn& added = sheet_->columns.emplace_back();
      added.heading = composed(headings_[place]);
      added.number = place + 1;
      added.delimiter = shape_->dialect.delimiter;
      added.has_header = shape_->has_header;
    }
    own_.push_back(column);
    table_->places.emplace(*column, place);
  }

  void add_row(const Row& row) {
    const std::size_t at = sheet_->size();
    if ((at + 1) * sheet_->columns.size() > kMaxCells) {
      fail("the tables have more than {} cells", kMaxCells);
    }
    sheet_->lines.push_back(row.line);
    ++table_->end;
    const std::string_view path = row.cell(path_);
    sheet_->paths.set(at, path);
    if (row.width() > own_.size()) {
      sheet_->complain(at, fmt::format("the row has {}, but the first row has {}",
                                       counted(row.cells.size(), "cell"), own_.size()));
    } else if (path.empty()) {
      sheet_->complain(at, "the path is empty");
    } else if (path.size() <= sizeof("grand total") && !is_image_path(path) &&
               is_among(kTotalWords, heading(path))) {
      sheet_->complain(at, "the row contains a spreadsheet's totals. Delete it");
    } else {
      for (std::size_t place = 0; place < std::min(row.cells.size(), own_.size()); ++place) {
        if (const std::optional<std::size_t> column = own_[place]) {
          sheet_->columns[*column].set(at, row.cells[place]);
        }
      }
      if (row.cells.size() < own_.size() && row.delimiter != Dialect::kJsonLines) {
        table_->short_rows.emplace_back(at, row.cells.size());
      }
    }
  }

  const TableShape* shape_;
  Sheet* sheet_;
  SheetTable* table_;
  std::vector<std::string> headings_;
  std::size_t path_;
  bool only_paths_;
  /// The earlier tables' columns.
  std::multimap<std::string, std::size_t> by_heading_;
  /// The sheet's column for each of this table's.
  std::vector<std::optional<std::size_t>> own_;
};

}  // namespace

void SheetColumn::set(std::size_t row, std::string_view cell) {
  if (text_.size() + cell.size() > kMaxListFileBytes) {
    fail("a column of the tables is larger than the limit of {}", human_bytes(kMaxListFileBytes));
  }
  if (!cell.empty()) {
    ends_.resize(row, static_cast<std::uint32_t>(text_.size()));
    text_ += cell;
    ends_.push_back(static_cast<std::uint32_t>(text_.size()));
  }
}

std::vector<std::string_view> SheetColumn::sample() const {
  constexpr std::size_t kCells = 1000;
  std::vector<std::string_view> cells;
  for (std::size_t row = 0; row < ends_.size() && cells.size() < kCells; ++row) {
    if (const std::string_view cell = (*this)[row]; !is_missing(cell)) {
      cells.push_back(cell);
    }
  }
  return cells;
}

std::string SheetColumn::name() const {
  const bool usable = !heading.empty() && heading.find_first_of(",\r\n") == std::string::npos;
  return usable ? heading : std::to_string(number);
}

void Sheet::add(const TableShape& shape, const Heartbeat& heartbeat) {
  TableLoader(shape, *this).load(heartbeat);
}

const SheetTable& Sheet::table_of(std::size_t row) const {
  return *std::ranges::upper_bound(tables, row, {}, &SheetTable::end);
}

std::string Sheet::at_row(std::size_t row, std::string_view text) const {
  return at_line(table_of(row).file, lines[row], text);
}

void Sheet::complain(std::size_t row, std::string_view problem) {
  problems.try_emplace(row, at_row(row, problem));
}

std::optional<std::size_t> Sheet::try_find(std::string_view name) const {
  const std::string wanted = composed(trimmed(name));
  auto found = std::ranges::find(columns, wanted, &SheetColumn::heading);
  if (found == columns.end()) {
    found = std::ranges::find(columns, heading(wanted),
                              [](const SheetColumn& column) { return heading(column.heading); });
  }
  if (found == columns.end()) {
    found = std::ranges::find(columns, parse_number<std::size_t>(wanted), &SheetColumn::number);
  }
  return found == columns.end() || wanted.empty()
             ? std::nullopt
             : std::optional(static_cast<std::size_t>(found - columns.begin()));
}

std::size_t Sheet::find(std::string_view name, std::string_view flag) const {
  if (const auto found = try_find(name)) {
    return *found;
  }
  std::vector<std::string> known;
  std::ranges::transform(columns, std::back_inserter(known), &SheetColumn::name);
  fail("{} is {}, but {} has no such column. Apart from the paths, the columns are {}", flag,
       excerpt(name), names(), quote_all(known));
}

std::string Sheet::names() const {
  std::vector<std::string> found;
  for (const SheetTable& table : tables) {
    const auto is_namesake = [&](const SheetTable& other) {
      return &other != &table && other.file.filename() == table.file.filename();
    };
    const bool repeated = found.size() <= 4 && std::ranges::any_of(tables, is_namesake);
    found.push_back(repeated ? folder_of(table.file).filename() / table.file.filename()
                             : table.file.filename());
  }
  return quote_all(found, 4);
}

}  // namespace dlcache
