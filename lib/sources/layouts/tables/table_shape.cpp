#include "sources/layouts/tables/table_shape.hpp"

#include <deque>
#include <ranges>
#include <set>
#include <unordered_map>

#include "sources/folder_names.hpp"
#include "sources/layouts/tables/list_columns.hpp"
#include "sources/layouts/tables/table_cells.hpp"
#include "sources/layouts/tail_index.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kSampleRows = 64;
constexpr std::size_t kSampleBytes = 32768;
/// Of a wider table, only so many columns at each end are tried as the path.
constexpr std::size_t kMaxTriedColumns = 24;
constexpr std::size_t kMaxPathBytes = 4096;
constexpr std::string_view kDigits = "0123456789";

std::string_view stem_of(std::string_view cell) {
  return without_image_extension(cell.substr(cell.find_last_of("/\\") + 1));
}

bool has_digit(std::string_view text) { return text.find_first_of(kDigits) != std::string::npos; }

bool is_weak(std::string_view cell) {
  constexpr std::size_t kLongNumber = 5;
  const bool padded = cell.size() > 2 && cell[0] == '0';
  const bool short_number =
      cell.find_first_not_of(kDigits) == std::string::npos && cell.size() < kLongNumber && !padded;
  return stem_of(cell) == cell && (short_number || !has_digit(cell));
}

/// Finds out which of many names belong to images.
class NameProbe {
 public:
  void ask(std::string_view cell) {
    if (!cell.empty() && cell.size() <= kMaxPathBytes && !asked_.contains(stem_of(cell))) {
      asked_.try_emplace(stems_.emplace_back(composed(stem_of(cell))));
    }
  }

  void add_image(std::string_view stem, const Folder* folder) {
    const bool ascii = std::ranges::all_of(stem, [](char c) { return (c & 0x80) == 0; });
    const auto found = ascii ? asked_.find(stem) : asked_.find(composed(stem));
    if (found != asked_.end() && !found->second) {
      found->second = folder;
    }
  }

  void add_images(const Request& request) {
    const FilePattern pattern(request.options.images.value_or(request.dataset()));
    if (!pattern.is_plain_folder()) {
      for (const MatchedFile& file : pattern.images(*request.inventory)) {
        add_image(tail_of(file.shared, 1), nullptr);
      }
      return;
    }
    request.inventory->folder(pattern.folder()).for_each([&](const Folder& folder) {
      for (const std::string_view name : folder.images) {
        const std::size_t dot = name.rfind('.');
        add_image(name.substr(0, dot), &folder);
      }
    });
  }

  /// The folder of an image that the cell names. It is null where that is not known.
  [[nodiscard]] std::optional<const Folder*> find(std::string_view cell) const {
    const auto found =
        cell.size() > kMaxPathBytes ? asked_.end() : asked_.find(composed(stem_of(cell)));
    return found == asked_.end() ? std::nullopt : found->second;
  }

 private:
  std::deque<std::string> stems_;
  std::unordered_map<std::string_view, std::optional<const Folder*>> asked_;
};

/// A file's first rows in one dialect.
struct Reading {
  Dialect dialect;
  std::vector<Row> rows;
  /// The most common number of cells, and how many rows have it.
  std::size_t width = 0;
  std::size_t regular = 0;

  Reading(std::string_view text, Dialect form)
      : dialect(form), rows(sample_dialect(text, form, kSampleRows)) {
    std::map<std::size_t, std::size_t> counts;
    for (const Row& row : rows) {
      const std::size_t count = ++counts[row.cells.size()];
      if (std::pair(count, row.cells.size()) > std::pair(regular, width)) {
        regular = count;
        width = row.cells.size();
      }
    }
    // Any text has two cells on each line as a list, so that is no sign of one.
    regular = form.delimiter == Dialect::kList ? 0 : regular;
  }

  [[nodiscard]] std::vector<std::size_t> tried_columns() const {
    std::vector<std::size_t> columns;
    for (std::size_t i = 0; i < (dialect.delimiter == Dialect::kList ? 1 : width); ++i) {
      if (i < kMaxTriedColumns || i + kMaxTriedColumns >= width) {
        columns.push_back(i);
      }
    }
    return columns;
  }
};

struct FirstRows {
  explicit FirstRows(const Path& file) {
    if (const auto lines = as_json_lines(file)) {
      is_whole = true;
      readings.emplace_back(*lines, Dialect{Dialect::kJsonLines});
      return;
    }
    std::string text = read_start(file, kSampleBytes);
    if (std::ranges::count(text, '\n') < 3) {
      text = read_start(file);
    }
    // A byte order mark is not in the text.
    is_whole = size_of_file(file).value_or(UINT64_MAX) <= text.size() + 3;
    if (const std::size_t end = text.find_last_of("\r\n"); !is_whole && end != std::string::npos) {
      text.resize(end);
    }
    is_blank = is_whole && text.find_first_not_of(" \t\r\n,;") == std::string::npos;
    if (trimmed(text).starts_with('{')) {
      readings.emplace_back(text, Dialect{Dialect::kJsonLines});
      return;
    }
    for (const char delimiter : {'\t', ';', ',', '|'}) {
      if (delimiter == ',' || text.find(delimiter) != std::string::npos) {
        readings.emplace_back(text, Dialect{delimiter});
      }
    }
    if (text.find_first_of(" \t") != std::string::npos) {
      readings.emplace_back(text, Dialect{Dialect::kList});
      readings.emplace_back(text, Dialect{Dialect::kList, true});
    }
  }

  void for_each_cell(const std::function<void(std::string_view)>& visit) const {
    for (const Reading& reading : readings) {
      for (const std::size_t column : reading.tried_columns()) {
        for (const Row& row : reading.rows) {
          visit(row.cell(column));
        }
      }
    }
  }

  std::vector<Reading> readings;
  bool is_whole = false;
  bool is_blank = false;
};

/// One column of a reading, taken as the path.
struct Attempt {
  Attempt(const Reading& of, std::size_t at, const NameProbe& probe,
          const std::optional<std::string>& wanted)
      : reading(&of), column(at) {
    find_header(probe, wanted);
    std::set<std::string_view> names;
    std::size_t extensions = 0;
    for (const Row& row : std::span(of.rows).subspan(first)) {
      const std::string_view cell = row.cell(column);
      const auto folder = cell.empty() ? std::nullopt : probe.find(cell);
      found_rows += folder ? 1U : 0U;
      if (cell.empty() || !names.insert(cell).second) {
        continue;
      }
      extensions += is_image_path(cell) && !is_url(cell) ? 1U : 0U;
      if (folder) {
        evidence.folder = evidence.hits++ == 0 ? *folder : evidence.folder;
        evidence.weak = evidence.weak && is_weak(cell);
        example = example != nullptr ? example : &row;
      }
    }
    evidence.names = names.size();
    evidence.extensions = 2 * extensions > names.size();
  }

  [[nodiscard]] std::string_view title() const {
    return header != nullptr ? header->cell(column) : std::string_view();
  }

  /// The greater is the likelier.
  [[nodiscard]] auto rank() const {
    const bool has_folders = example != nullptr && evidence.extensions &&
                             example->cell(column).find_first_of("/\\") != std::string::npos;
    return std::tuple(evidence.hits > 0 && !evidence.weak, evidence.extensions, evidence.hits > 0,
                      reading->width > 1, !mentions_labels(title()), has_folders,
                      path_heading_rank(title()), header == nullptr || !is_unnamed(title()),
                      evidence.hits, reading->regular);
  }

  const Reading* reading;
  std::size_t column;
  const Row* header = nullptr;
  /// The first row below the header and any title.
  std::size_t first = 0;
  /// The first row whose image exists.
  const Row* example = nullptr;
  /// How many rows have an image.
  std::size_t found_rows = 0;
  PathEvidence evidence;

 private:
  void find_header(const NameProbe& probe, const std::optional<std::string>& wanted) {
    const std::vector<Row>& rows = reading->rows;
    const std::size_t least = std::min<std::size_t>(reading->width, 2);
    std::size_t named = 0;
    for (; named < rows.size(); ++named) {
      const std::string_view cell = rows[named].cell(column);
      const bool known = rows[named].line == 0 || path_heading_rank(cell) > 0 ||
                         (wanted && !to_integer(cell) && heading(cell) == heading(*wanted));
      if (known && named <= kMaxTitleRows && rows[named].width() >= least) {
        header = &rows[named];
        first = named + 1;
      } else if (is_image_path(cell) || (!cell.empty() && probe.find(cell))) {
        break;
      }
    }
    if (header != nullptr) {
      return;
    }
    // The rows right above the first image's may be of images that are missing.
    first = named < rows.size() ? named : std::min<std::size_t>(1, rows.size());
    while (first > 0 && first < rows.size() && are_alike(rows[first - 1], rows[first])) {
      --first;
    }
    if (first > kMaxTitleRows + 1) {
      first = 1;
    }
    header = first > 0 && rows[first - 1].width() >= least ? &rows[first - 1] : nullptr;
  }

  [[nodiscard]] bool are_alike(const Row& above, const Row& row) const {
    const auto is_number = [](const std::string& cell) { return to_number(cell, ',').has_value(); };
    const bool same_numbers = std::ranges::any_of(row.cells, is_number) &&
                              std::ranges::equal(above.cells, row.cells, {}, is_number, is_number);
    return !is_image_path(row.cell(column)) && above.cells.size() == row.cells.size() &&
           (same_numbers || (has_digit(above.cell(column)) && has_digit(row.cell(column))));
  }
};

/// In a plain list of paths such as "cats/my cat", whole lines name more images than their parts.
const Attempt& best_of(std::span<const Attempt> attempts) {
  const Attempt& best = *std::ranges::max_element(attempts, {}, &Attempt::rank);
  const auto whole_lines = std::ranges::find_if(attempts, [&](const Attempt& one) {
    return one.reading->width == 1 && one.found_rows > best.found_rows;
  });
  return best.reading->dialect.delimiter == Dialect::kList && whole_lines != attempts.end()
             ? *whole_lines
             : best;
}

bool is_rival(const Attempt& other, const Attempt& best) {
  if (other.reading != best.reading || other.column == best.column) {
    return false;
  }
  if (other.evidence.extensions && mentions_labels(other.title())) {
    return true;
  }
  if (other.example == nullptr || (!other.evidence.extensions && other.rank() != best.rank())) {
    return false;
  }
  const auto differ = [&](const Row& row) {
    std::string one = plain_path(row.cell(other.column));
    std::string two = plain_path(row.cell(best.column));
    if (is_image_path(one) != is_image_path(two)) {
      one.resize(without_image_extension(one).size());
      two.resize(without_image_extension(two).size());
    }
    return !one.empty() && one != two && !one.ends_with("/" + two) && !two.ends_with("/" + one);
  };
  return std::ranges::any_of(std::span(best.reading->rows).subspan(best.first), differ);
}

/// Leaves those with this very heading, or else with one like it, or else with this number.
void keep_wanted(std::vector<Attempt>& attempts, const std::string& wanted) {
  const auto fit = [&](const Attempt& one) {
    return std::tuple(one.title() == wanted, heading(one.title()) == heading(wanted));
  };
  const auto best =
      attempts.empty() ? std::tuple(false, false) : fit(std::ranges::max(attempts, {}, fit));
  std::erase_if(attempts, [&](const Attempt& one) {
    return std::get<1>(best) ? fit(one) != best : std::to_string(one.column + 1) != wanted;
  });
}

TableShape shape_of(const FirstRows& sample, const NameProbe& probe,
                    const std::optional<std::string>& wanted) {
  std::vector<Attempt> attempts;
  for (const Reading& reading : sample.readings) {
    for (const std::size_t column : reading.tried_columns()) {
      attempts.emplace_back(reading, column, probe, wanted);
    }
  }
  if (wanted) {
    keep_wanted(attempts, *wanted);
  }
  TableShape shape;
  shape.is_blank = sample.is_blank;
  if (attempts.empty()) {
    return shape;
  }
  const Attempt& best = best_of(attempts);
  const std::vector<Row>& rows = best.reading->rows;
  shape.dialect = best.reading->dialect;
  shape.is_whole = sample.is_whole && rows.size() < kSampleRows;
  shape.rows.assign(rows.begin() + static_cast<std::ptrdiff_t>(best.first), rows.end());
  shape.has_header = best.header != nullptr;
  if (shape.has_header) {
    shape.headings = best.header->cells;
    shape.first_line = best.header->line;
  } else {
    shape.headings.resize(best.reading->width);
    shape.first_line = shape.rows.empty() ? 1 : shape.rows[0].line;
  }
  shape.evidence = best.evidence;
  if (wanted || best.evidence.hits > 0 || best.evidence.extensions ||
      path_heading_rank(best.title()) > 0) {
    shape.path = best.column;
  }
  for (const Attempt& other : attempts) {
    if (is_rival(other, best)) {
      shape.rivals.push_back(other.column);
    }
  }
  if (shape.dialect.delimiter == Dialect::kList) {
    spread_list(shape);
  }
  return shape;
}

}  // namespace

bool lists_masks(const TableShape& shape) {
  return !shape.has_header && std::ranges::any_of(shape.rows, [](const Row& row) {
    std::set<std::pair<Path, std::string>> kinds;
    std::size_t paths = 0;
    bool says_mask = false;
    for (const std::string& cell : row.cells | std::views::filter(is_image_path)) {
      const Path path = plain_path(cell);
      kinds.emplace(path.parent_path(), extension_of(path));
      says_mask = says_mask || mentions_labels(stem_of(cell));
      ++paths;
    }
    // Files of one folder and type, with values beside them, are views such as several cameras'.
    return paths > 1 && (paths == row.width() || kinds.size() > 1 || says_mask);
  });
}

std::vector<TableShape> examine_tables(const Request& request, std::span<const Path> files) {
  NameProbe probe;
  std::vector<FirstRows> samples;
  for (const Path& file : files) {
    request.heartbeat();
    samples.emplace_back(file).for_each_cell([&](std::string_view cell) { probe.ask(cell); });
    probe.ask(file.stem().native());
  }
  // A table that is given by itself may lie in a large folder of other things.
  bool as_written = false;
  if (files.size() == 1 && !is_folder(request.path)) {
    const Path base = request.options.images.value_or(folder_of(files[0]));
    samples[0].for_each_cell([&](std::string_view cell) {
      if (is_image_path(cell) && cell.size() <= kMaxPathBytes / 4 &&
          is_file(base / written_path(cell))) {
        probe.add_image(stem_of(cell), nullptr);
        as_written = true;
      }
    });
  }
  if (!as_written && !files.empty()) {
    probe.add_images(request);
  }
  std::vector<TableShape> shapes;
  for (std::size_t i = 0; i < files.size(); ++i) {
    TableShape& shape =
        shapes.emplace_back(shape_of(samples[i], probe, request.options.path_column));
    shape.file = files[i];
    shape.has_namesake = probe.find(files[i].stem().native()).has_value();
  }
  return shapes;
}

}  // namespace dlcache
