// A table with a row for each image: its path, its label, and perhaps its split.
#include <set>
#include <utility>

#include "sources/image_walk.hpp"
#include "sources/layouts/image_search.hpp"
#include "sources/layouts/layouts.hpp"
#include "sources/paths.hpp"
#include "sources/splits.hpp"
#include "sources/table.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

constexpr std::array kPathNames = {"path",      "filepath",  "imagepath", "imgpath",
                                   "filename",  "file",      "fname",     "image",
                                   "imagename", "imagefile", "img",       "imgname"};
/// These hold the path only if no other column does.
constexpr std::array kIdNames = {"imageid", "id", "name"};
constexpr std::array kLabelNames = {"label",   "labels",    "class",    "classname",
                                    "classid", "labelname", "category", "target"};
constexpr std::array kSplitNames = {"split", "subset", "set", "dataset", "partition"};
constexpr std::array kBoxNames = {"xmin", "x1", "bbox"};
constexpr std::array kSpreadsheetErrors = {"#DIV/0!", "#NAME?", "#NULL!",
                                           "#NUM!",   "#REF!",  "#VALUE!"};
/// Larger whole numbers are names, such as product codes.
constexpr std::int64_t kMostNumberedClasses = 65536;

struct Entry {
  std::int64_t line = 0;
  std::string label;
  std::string split;
  std::string problem;
};

std::vector<std::size_t> path_columns(const Row& row) {
  const std::vector<std::size_t> columns = row.columns(kPathNames);
  return columns.empty() ? row.columns(kIdNames) : columns;
}

bool is_full_header(const Row& row) {
  return !path_columns(row).empty() && !row.columns(kLabelNames).empty();
}

/// A table of two columns needs no name for the label, or no header at all.
bool is_first_row(const Row& row) {
  return is_full_header(row) ||
         (row.width() == 2 && (path_columns(row).size() == 1 || has_image_extension(row.cells[0])));
}

/// Such as "1,000", unless the delimiter implies that this is the decimal mark.
bool could_be_grouped(std::string_view cell, char delimiter) {
  const std::size_t at = cell.find_first_not_of("0123456789");
  return at >= 1 && at <= 3 && cell.size() == at + 4 && cell[0] != '0' &&
         cell.find_last_not_of("0123456789") == at &&
         ((cell[at] == '.' && delimiter != ',') || (cell[at] == ',' && delimiter != ';'));
}

class TableReader {
 public:
  TableReader(Path table, std::string split) : table_(std::move(table)), split_(std::move(split)) {}

  void read(const Tick& tick, std::vector<std::string>& notices) {
    read_table(table_, is_first_row, [&](const Row& row) {
      tick();
      if (width_ == 0) {
        add_header(row, notices);
      }
      if (row.cells != header_) {
        add_row(row);
      }
    });
    if (paths.empty()) {
      fail("{} needs a header with the columns path and label, and rows below it",
           quote(table_.native()));
    }
  }

  std::vector<std::string> paths;
  std::vector<Entry> entries;

 private:
  /// Of several, the one called `usual`.
  static std::size_t choose(const Row& header, const std::vector<std::size_t>& columns,
                            const char* usual) {
    const std::vector<std::size_t> exact = header.columns(std::array{usual});
    if (columns.size() > 1 && exact.size() != 1) {
      fail("both {} and {} could be the {}. Call the right one, and no other, {}",
           excerpt(header.cells[columns[0]]), excerpt(header.cells[columns[1]]), usual,
           quote(usual));
    }
    return columns.size() > 1 ? exact[0] : columns[0];
  }

  void add_header(const Row& row, std::vector<std::string>& notices) {
    width_ = row.width();
    if (path_columns(row).empty() || has_image_extension(row.cells[0])) {
      if (row.line > 1) {
        notices.push_back(fmt::format(
            "{} has no header that dlcache knows, so it is read as path and label from line {}",
            quote(table_.filename().native()), row.line));
      }
      return;
    }
    header_ = row.cells;
    if (!row.columns(kBoxNames).empty()) {
      fail(
          "the table has boxes, but a CSV gives one label for each image. Convert it to COCO or "
          "YOLO");
    }
    path_ = choose(row, path_columns(row), "path");
    label_ = is_full_header(row) ? choose(row, row.columns(kLabelNames), "label") : 1 - path_;
    if (const auto columns = row.columns(kSplitNames); !columns.empty()) {
      split_column_ = choose(row, columns, "split");
    }
    if (split_column_ == label_) {
      fail("the table has no column of labels");
    }
    std::vector<std::string> unused;
    for (std::size_t column = 0; column < width_; ++column) {
      if (column != path_ && column != label_ && column != split_column_ &&
          !row.cells[column].empty()) {
        unused.push_back(row.cells[column]);
      }
    }
    if (!unused.empty()) {
      notices.push_back(fmt::format("the labels are in the column {}; passed over {}",
                                    excerpt(row.cells[label_]), quote_all(unused, 6)));
    }
  }

  [[nodiscard]] std::string label_of(const Row& row) const {
    const std::string_view cell = row.cell(label_);
    if (cell.empty() || is_among(std::array{"NaN", "#N/A"}, cell)) {
      return {};
    }
    if (is_among(kSpreadsheetErrors, cell)) {
      fail("the label {} is a spreadsheet's error", excerpt(cell));
    }
    // "1.0" and "1E+00" are 1, but "007" is a name.
    if (cell.find_first_of(".,+", cell.starts_with('+') ? 1 : 0) != std::string_view::npos) {
      if (could_be_grouped(cell, row.delimiter)) {
        fail("the label {} may be a fraction or have its thousands grouped. Write plain digits",
             excerpt(cell));
      }
      if (const auto whole = to_integer(cell, ',')) {
        return std::to_string(*whole);
      }
      if (to_number(cell, ',')) {
        fail("the label {} is a fraction, not a class", excerpt(cell));
      }
    }
    return cell == "-1" ? "" : checked_name(cell);
  }

  void add_row(const Row& row) {
    paths.emplace_back(row.cell(path_));
    Entry& entry = entries.emplace_back(Entry{row.line, {}, split_, {}});
    try {
      if (row.width() > width_ || row.cells.size() <= std::max(path_, label_)) {
        fail("the row has {} cell(s), but the first has {}", row.cells.size(), width_);
      }
      if (paths.back().empty() || (split_column_ && row.cell(*split_column_).empty())) {
        fail("the {} is empty", paths.back().empty() ? "path" : "split");
      }
      if (split_column_) {
        const std::string name = checked_name(row.cell(*split_column_));
        entry.split = usual_split(name).value_or(name);
      }
      entry.label = label_of(row);
    } catch (const Error& error) {
      entry.problem = at_line(table_, row.line, error.what());
    }
  }

  Path table_;
  std::string split_;
  std::vector<std::string> header_;
  std::size_t width_ = 0;
  std::size_t path_ = 0;
  std::size_t label_ = 1;
  std::optional<std::size_t> split_column_;
};

/// Labels that are all small whole numbers keep their values.
std::map<std::string, std::int64_t> number_classes(const std::set<std::string>& names,
                                                   ClassOrder order, SourceSummary& summary) {
  std::map<std::string, std::int64_t> numbers;
  std::int64_t count = 0;
  for (const std::string& name : names) {
    const std::int64_t value = to_integer(name).value_or(-1);
    if (value >= 0 && value < kMostNumberedClasses && std::to_string(value) == name) {
      numbers[name] = value;
      count = std::max(count, value + 1);
    }
  }
  if (numbers.size() == names.size()) {
    while (std::ssize(summary.classes) < count) {
      summary.classes.push_back(std::to_string(summary.classes.size()));
    }
    return numbers;
  }
  if (!numbers.empty()) {
    const auto odd =
        std::ranges::find_if(names, [&](const auto& name) { return !numbers.contains(name); });
    summary.notices.push_back(fmt::format(
        "the label {} is not a plain whole number below {}, so all labels are names, and those "
        "such as {} do not keep their values",
        excerpt(*odd), kMostNumberedClasses, excerpt(numbers.begin()->first)));
  }
  summary.classes.assign(names.begin(), names.end());
  return sort_classes(summary.classes, order);
}

void notice_odd_rows(Listing& listing) {
  std::set<std::pair<std::string_view, std::string_view>> seen;
  std::vector<Path> repeated;
  std::vector<Path> unlabelled;
  for (const SourceItem& item : listing.items) {
    if (item.problem.empty() && !seen.emplace(item.key, item.splits[0]).second) {
      repeated.emplace_back(item.file);
    }
    if (item.problem.empty() && item.label < 0) {
      unlabelled.emplace_back(item.file);
    }
  }
  listing.notice_paths("kept", repeated, "row(s) that repeat an image, as samples of their own");
  listing.notice_paths("gave the label -1 to", unlabelled, "image(s) without one");
}

std::vector<Path> tables_in(const Path& path) {
  std::vector<Path> folders = split_folders(path);
  folders.push_back(path);
  std::vector<Path> files;
  for (const Path& folder : folders) {
    std::ranges::copy(files_in(folder, {".csv", ".tsv"}), std::back_inserter(files));
  }
  return files;
}

}  // namespace

std::vector<Path> find_csv(const Request& request) {
  const Path& path = request.path;
  if (!is_folder(path)) {
    return is_among(std::array{".csv", ".tsv"}, extension_of(path)) ? std::vector{path}
                                                                    : std::vector<Path>();
  }
  std::vector<Path> files = tables_in(path);
  std::erase_if(files, [](const Path& file) {
    return file.filename().native().starts_with("sample_submission") ||
           !has_table(file, is_full_header);
  });
  return files;
}

void read_csv(const Request& request, Listing& listing) {
  SourceSummary& summary = listing.summary();
  std::vector<std::string> tables;
  std::vector<std::string> labels;
  const auto chosen = listing.files_by_split(request.found);
  listing.notice_lost_splits(tables_in(request.path), chosen);
  for (const auto& [split, table] : chosen) {
    TableReader reader(table, split);
    reader.read(request.tick, summary.notices);
    NamedImages list{table, {}};
    for (std::size_t i = 0; i < reader.paths.size(); ++i) {
      list.names.push_back({reader.paths[i], reader.entries[i].split, reader.entries[i].label});
    }
    const auto images = find_images(request, std::span(&list, 1), listing)[0];
    listing.explain(table);
    tables.push_back(table.filename());
    for (std::size_t i = 0; Entry& entry : reader.entries) {
      request.tick();
      const Path written = written_path(reader.paths[i]);
      const FoundImage& found = images[i++];
      SourceItem& item = listing.add(found.file, std::move(entry.split));
      item.problem = std::move(entry.problem);
      if (item.problem.empty() && !found.problem.empty()) {
        item.problem = at_line(table, entry.line, found.problem);
      }
      // A missing image keeps its class, but a row such as "Total" adds none.
      labels.push_back(item.problem.empty() || has_image_extension(written) ? std::move(entry.label)
                                                                            : "");
    }
  }
  std::set<std::string> names(labels.begin(), labels.end());
  names.erase("");
  if (names.empty() &&
      std::ranges::all_of(
          listing.items, [](const std::string& problem) { return problem.empty(); },
          &SourceItem::problem)) {
    fail("found no labels in {}", quote_all(tables));
  }
  const auto numbers = number_classes(names, request.options.class_order, summary);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    listing.items[i].label = labels[i].empty() ? -1 : numbers.at(labels[i]);
  }
  summary.description = "paths and labels in " + quote_all(tables);
  summary.kinds.label = true;
  notice_odd_rows(listing);
}

}  // namespace dlcache
